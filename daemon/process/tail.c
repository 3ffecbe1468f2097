/* The end of what a child writes to a pipe. */
#include "daemon/process/tail.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/process/tap.h"

struct tail {
	struct tap *tap;
	size_t size;
	struct buf kept;
};

static void keep(void *data, const char *bytes, size_t size)
{
	struct tail *t = data;
	buf_add(&t->kept, bytes, size);
	if (t->kept.size <= t->size)
		return;
	buf_consume(&t->kept, t->kept.size - t->size);
	/* Half a word could be half a secret, which no mask would match. */
	size_t word = strcspn(t->kept.data, " \t\n");
	buf_consume(&t->kept, word < t->size / 2 ? word : 0);
}

struct tail *tail_new(size_t size)
{
	struct tail *t = NEW(struct tail);
	t->size = size;
	return t;
}

void tail_attach(struct tail *t, int take_fd)
{
	t->tap = tap_start(take_fd, keep, t);
}

void tail_add_line(struct tail *t, const char *line)
{
	keep(t, line, strlen(line));
	keep(t, "\n", 1);
}

char *tail_text(struct tail *t)
{
	tap_drain(t->tap);
	size_t size = text_trimmed_size(t->kept.data, t->kept.size);
	AUTO(buf) struct buf text = { 0 };
	text_add_visible(&text, buf_str(&t->kept), size, "\n\t");
	return buf_take(&text);
}

void tail_close(struct tail *t)
{
	tap_close(t->tap);
	drop_buf(&t->kept);
	free(t);
}
