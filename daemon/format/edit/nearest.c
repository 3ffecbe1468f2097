/* Finding the stretch of a text that shares the most three-byte runs with another. */
#include "daemon/format/edit/nearest.h"

#include "common/mem.h"
#include "common/text.h"

#include <sys/param.h>

enum { GRAM = 3, GRAM_BITS = 14, SHOWN_MAX = 1400, MARGIN = 200 };

static size_t gram_at(struct slice s, size_t at)
{
	const uint8_t *p = (const uint8_t *)s.data + at;
	return (uint32_t)(p[0] | p[1] << 8 | p[2] << 16) * 2654435761U >> (32 - GRAM_BITS);
}

/* The best window, a little wider than what was sought. False if it is not much alike. */
static bool best_window(struct slice text, struct slice sought, size_t *start, size_t *end)
{
	if (sought.size < GRAM)
		return false;
	AUTO(mem) int32_t *lacking = xalloc(sizeof(int32_t) << GRAM_BITS);
	size_t grams = sought.size - GRAM + 1, width = grams + grams / 4, shared = 0, best = 0;
	for (size_t at = 0; at < grams; at++)
		lacking[gram_at(sought, at)]++;
	for (size_t at = 0; at + GRAM <= text.size; at++) {
		if (at >= width)
			shared -= ++lacking[gram_at(text, at - width)] > 0;
		shared += lacking[gram_at(text, at)]-- > 0;
		if (shared > best) {
			best = shared;
			*start = at + 1 - MIN(at + 1, width);
			*end = at + GRAM;
		}
	}
	return best * 4 >= grams;
}

bool nearest_fail(struct slice text, struct slice sought, const char *problem, struct err *e)
{
	size_t start = 0, end = 0;
	if (!best_window(text, sought, &start, &end))
		return fail(e, ERR_NOT_FOUND, 0, "%s, and nothing in the file is much like it",
			    problem);
	start = MAX(line_start(text, start), start - MIN(start, MARGIN));
	end = MIN(line_end(text, end - 1), MIN(end + MARGIN, start + SHOWN_MAX));

	AUTO(lines) struct lines lines = lines_split(slice_part(text, start, end));
	AUTO(buf) struct buf shown = { 0 };
	size_t number = line_number(text, start);
	for (size_t i = 0; i < lines.count && shown.size < SHOWN_MAX; i++) {
		struct slice line = line_content(lines.items[i]);
		buf_printf(&shown, "\n%zu\t", number + i);
		text_add_valid(&shown, line.data, text_whole(line.data, line.size));
	}
	return fail(e, ERR_NOT_FOUND, 0, "%s. The nearest text is:%s", problem, buf_str(&shown));
}
