/* Output of any length in bounded memory. */
#include "daemon/tools/spool.h"

#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* Errors come last, so the tail is the longer. A tool may add remarks to a full result. */
enum { HEAD_SIZE = 10 << 10, TAIL_SIZE = 20 << 10, REMARKS_SIZE = 16 << 10 };

static void open_file(struct spool *s)
{
	s->file = saved_open(s->session.text, s->task.text, s->limit);
	saved_add(s->file, s->head.data, s->head.size);
	saved_add(s->file, s->tail.data, s->tail.size);
}

void spool_init(struct spool *s, const struct call *c, bool keep)
{
	int64_t limit = config_int(c->authority->config, "sandbox.limits.outputBytes");
	*s = (struct spool){ .session = c->session, .task = c->id, .limit = limit ?: INT64_MAX };
	if (keep)
		open_file(s);
}

void spool_add(struct spool *s, const char *data, size_t size)
{
	s->total += size;
	if (!s->file && s->total > HEAD_SIZE + TAIL_SIZE)
		open_file(s);
	if (s->file)
		saved_add(s->file, data, size);
	size_t for_head = MIN(size, HEAD_SIZE - s->head.size);
	size_t for_tail = MIN(size - for_head, TAIL_SIZE);
	buf_add(&s->head, data, for_head);
	buf_consume(&s->tail, MAX(s->tail.size + for_tail, TAIL_SIZE) - TAIL_SIZE);
	buf_add(&s->tail, data + size - for_tail, for_tail);
}

void spool_finish(struct spool *s, const char *closing)
{
	saved_add(s->file, closing, strlen(closing));
}

static void add_omission(const struct spool *s, uint64_t omitted, size_t cursor, struct buf *out)
{
	uint64_t kept = saved_size(s->file);
	buf_printf(out, "\n[%" PRIu64 " bytes omitted", omitted);
	if (kept <= cursor) {
		buf_add_str(out, "; there was no room to keep them]\n");
		return;
	}
	buf_printf(
		out,
		". Read them with bg {\"action\": \"output\", \"taskID\": \"%s\", \"cursor\": %zu}",
		s->task.text, cursor);
	if (kept < s->total)
		buf_printf(out, "; only %" PRIu64 " were kept, from the start and the end", kept);
	buf_add_str(out, "]\n");
}

void spool_show(const struct spool *s, struct buf *out)
{
	size_t head = s->head.size, skipped = 0;
	bool cut = s->total > head + s->tail.size;
	if (cut)
		head = text_whole(s->head.data, head);
	while (cut && skipped < 3 && text_continues(s->tail.data[skipped]))
		skipped++;
	buf_add(out, s->head.data, head);
	if (cut)
		add_omission(s, s->total - head - s->tail.size + skipped, head, out);
	buf_add(out, buf_str(&s->tail) + skipped, s->tail.size - skipped);
}

void drop_spool(struct spool *s)
{
	drop_buf(&s->head);
	drop_buf(&s->tail);
	saved_close(TAKE(s->file, NULL));
}

void spool_bound_output(struct call *c)
{
	if (c->output.size <= TOOL_OUTPUT_MAX + REMARKS_SIZE)
		return;
	AUTO(spool) struct spool s;
	spool_init(&s, c, false);
	spool_add(&s, c->output.data, c->output.size);
	drop_buf(&c->output);
	spool_show(&s, &c->output);
	json_set_str(c->details, "taskID", c->id.text);
}
