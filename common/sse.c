/* Reading server-sent events from bytes that arrive in pieces of any size. */
#include "common/sse.h"

#include "common/text.h"

static void take_field(struct sse *s, const char *line, size_t size)
{
	const char *end = line + size, *colon = memchr(line, ':', size);
	const char *value = colon ? colon + 1 : end;
	size_t name_size = (colon ?: end) - line;
	if (value < end && *value == ' ')
		value++;

	struct buf *field;
	if (name_size == 4 && memcmp(line, "data", 4) == 0)
		field = &s->data;
	else if (name_size == 5 && memcmp(line, "event", 5) == 0)
		field = &s->type;
	else if (name_size == 2 && memcmp(line, "id", 2) == 0 && !memchr(line, 0, size))
		field = &s->id;
	else
		return;

	if (field != &s->data)
		buf_cut(field, 0);
	else if (TAKE(s->has_data, true))
		buf_add_char(field, '\n');
	buf_add(field, value, end - value);
}

/* True if the line ends an event. */
static bool take_line(struct sse *s)
{
	const char *line = buf_str(&s->line);
	if (!TAKE(s->started, true))
		line += text_bom_size(line, s->line.size);
	size_t size = s->line.size - (line - buf_str(&s->line));
	if (size)
		take_field(s, line, size);
	else if (!s->has_data)
		buf_cut(&s->type, 0);
	buf_cut(&s->line, 0);
	return !size && s->has_data;
}

enum sse_status sse_next(struct sse *s, const char **at, const char *end)
{
	if (TAKE(s->delivered, false)) {
		buf_cut(&s->data, 0);
		buf_cut(&s->type, 0);
		s->has_data = false;
	}
	while (*at < end) {
		if (TAKE(s->after_cr, false) && **at == '\n') {
			++*at;
			continue;
		}
		const char *stop = *at;
		while (stop < end && *stop != '\n' && *stop != '\r')
			stop++;
		if (s->data.size + s->line.size + (stop - *at) > s->max)
			return SSE_TOO_LARGE;
		buf_add(&s->line, *at, stop - *at);
		*at = stop;
		if (stop == end)
			break;
		s->after_cr = *(*at)++ == '\r';
		s->delivered = take_line(s);
		if (s->delivered)
			return SSE_EVENT;
	}
	return SSE_MORE;
}

void drop_sse(struct sse *s)
{
	drop_buf(&s->data);
	drop_buf(&s->type);
	drop_buf(&s->id);
	drop_buf(&s->line);
	*s = (struct sse){ .max = s->max };
}
