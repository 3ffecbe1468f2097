/* Output of any length in bounded memory. */
#include "daemon/tools/spool.h"

#include "common/file.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

/* Errors come last, so the tail is the longer. A tool may add remarks to a full result. */
enum { HEAD_SIZE = 10 << 10, TAIL_SIZE = 20 << 10, REMARKS_SIZE = 16 << 10 };

char *spool_path(const char *session, const char *task)
{
	const char *digits = str_after(task, "call_");
	if (!digits || digits[strspn(digits, "0123456789abcdef")])
		return NULL;
	AUTO(mem) char *directory = host_session_path(session, "output");
	return path_join(directory, task);
}

static void save(struct spool *s, const char *data, size_t size)
{
	size = MIN(size, s->cap - s->saved);
	if (file_write_all(s->fd, data, size))
		s->saved += size;
	else
		s->cap = s->saved;
}

static void open_file(struct spool *s)
{
	AUTO(mem) char *path = spool_path(s->session.text, s->task.text);
	AUTO(mem) char *directory = path ? path_parent(path) : NULL;
	struct err ignored; /* the result says how much was saved */
	if (path && file_make_dirs(directory, 0700, &ignored))
		s->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	s->opened = true;
	save(s, s->head.data, s->head.size);
	save(s, s->tail.data, s->tail.size);
}

void spool_init(struct spool *s, const struct call *c, bool keep)
{
	int64_t cap = config_int(c->authority->config, "sandbox.limits.outputBytes");
	*s = (struct spool){
		.session = c->session, .task = c->id, .cap = cap ?: INT64_MAX, .fd = -1
	};
	if (keep)
		open_file(s);
}

void spool_add(struct spool *s, const char *data, size_t size)
{
	s->total += size;
	if (!s->opened && s->total > HEAD_SIZE + TAIL_SIZE)
		open_file(s);
	if (s->opened)
		save(s, data, size);
	size_t for_head = MIN(size, HEAD_SIZE - s->head.size);
	size_t for_tail = MIN(size - for_head, TAIL_SIZE);
	buf_add(&s->head, data, for_head);
	buf_consume(&s->tail, MAX(s->tail.size + for_tail, TAIL_SIZE) - TAIL_SIZE);
	buf_add(&s->tail, data + size - for_tail, for_tail);
}

void spool_finish(struct spool *s, const char *closing)
{
	AUTO(buf) struct buf end = { 0 };
	uint64_t lost = s->total - s->saved, in_tail = MIN(lost, s->tail.size);
	if (lost > in_tail)
		buf_printf(&end,
			   "\n[%" PRIu64 " bytes were not kept: sandbox.limits.outputBytes]\n",
			   lost - in_tail);
	buf_add(&end, buf_str(&s->tail) + s->tail.size - in_tail, in_tail);
	buf_add_str(&end, closing);
	file_write_all(s->fd, end.data, end.size);
	drop_fd(&s->fd);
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
	if (cut) {
		buf_printf(out,
			   "\n[%" PRIu64
			   " bytes omitted. Read them with bg {\"action\": \"output\", "
			   "\"taskID\": \"%s\", \"cursor\": %zu}",
			   s->total - head - s->tail.size + skipped, s->task.text, head);
		if (s->saved < s->total)
			buf_printf(out, "; only the first %" PRIu64 " were kept", s->saved);
		buf_add_str(out, "]\n");
	}
	buf_add(out, buf_str(&s->tail) + skipped, s->tail.size - skipped);
}

void drop_spool(struct spool *s)
{
	drop_buf(&s->head);
	drop_buf(&s->tail);
	drop_fd(&s->fd);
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
