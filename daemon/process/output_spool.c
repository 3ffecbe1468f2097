/* Output of any length in bounded memory. */
#include "daemon/process/output_spool.h"

#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* Errors come last, so the tail is the longer. A tool may add remarks to a full result. */
enum { HEAD_SIZE = 10 << 10, TAIL_SIZE = 20 << 10, REMARKS_SIZE = 16 << 10 };
enum { HEAD_KEPT = HEAD_SIZE + MASK_CONTEXT, TAIL_KEPT = TAIL_SIZE + MASK_CONTEXT };

void spool_open_file(struct spool *s)
{
	s->file = saved_open(s->session.text, s->task.text, s->limit);
	saved_add(s->file, s->head.data, s->head.size);
	saved_add(s->file, s->tail.data, s->tail.size);
}

struct spool spool_for(const struct authority *a, struct id session, struct id task)
{
	int64_t limit = config_int(a->config, "sandbox.limits.outputBytes");
	return (struct spool){ .session = session, .task = task, .limit = limit ?: INT64_MAX };
}

void spool_add(struct spool *s, const char *data, size_t size)
{
	s->total += size;
	if (!s->file && s->total > HEAD_SIZE + TAIL_SIZE)
		spool_open_file(s);
	if (s->file)
		saved_add(s->file, data, size);
	size_t for_head = MIN(size, HEAD_KEPT - s->head.size);
	size_t for_tail = MIN(size - for_head, TAIL_KEPT);
	buf_add(&s->head, data, for_head);
	buf_consume(&s->tail, MAX(s->tail.size + for_tail, TAIL_KEPT) - TAIL_KEPT);
	buf_add(&s->tail, data + size - for_tail, for_tail);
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

/* Shows so much of each end. What is kept beyond that tells whether a cut goes through a secret. */
static void add_ends(const struct spool *s, const struct secrets *secrets, struct slice kept,
		     size_t head_size, size_t tail_size, struct buf *out)
{
	size_t head = mask_range(secrets, kept, 0, text_whole(kept.data, head_size), out);
	size_t tail = MAX(head, kept.size - tail_size);
	for (size_t limit = MIN(tail + 3, kept.size);
	     tail < limit && text_continues(kept.data[tail]);)
		tail++;
	add_omission(s, s->total - head - (kept.size - tail), head, out);
	mask_range(secrets, kept, tail, kept.size, out);
}

void spool_show(const struct spool *s, const struct secrets *secrets, struct buf *out)
{
	AUTO(buf) struct buf kept = { 0 };
	struct buf *to = s->total > HEAD_SIZE + TAIL_SIZE ? &kept : out;
	buf_add(to, s->head.data, s->head.size);
	buf_add(to, s->tail.data, s->tail.size);
	/* A mask can be longer than its secret. */
	for (size_t share = 1, start = out->size; kept.size; share *= 2) {
		add_ends(s, secrets, slice_of_buf(&kept), HEAD_SIZE / share, TAIL_SIZE / share,
			 out);
		if (out->size - start <= TOOL_OUTPUT_MAX)
			break;
		buf_cut(out, start);
	}
}

void drop_spool(struct spool *s)
{
	drop_buf(&s->head);
	drop_buf(&s->tail);
	saved_close(TAKE(s->file, NULL));
}

bool spool_shorten(struct buf *output, const struct authority *a, struct id session, struct id task)
{
	if (output->size <= TOOL_OUTPUT_MAX + REMARKS_SIZE)
		return false;
	AUTO(spool) struct spool s = spool_for(a, session, task);
	spool_add(&s, output->data, output->size);
	drop_buf(output);
	spool_show(&s, NULL, output);
	return true;
}
