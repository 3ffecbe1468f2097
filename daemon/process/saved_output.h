/* A call's output on the disk, which `bg` reads back by the call's id. One that outgrows its limit,
 * or the room that there is, keeps its start and its end. For the loop only. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

struct saved;

/* Never fails: what cannot be written counts as dropped. */
struct saved *saved_open(const char *session, const char *task, int64_t limit);
void saved_add(struct saved *s, const char *data, size_t size);
/* How many of the bytes so far can be read back. */
int64_t saved_size(const struct saved *s);
/* From here on, newer output may displace it. Accepts NULL. */
void saved_close(struct saved *s);

struct saved_page {
	struct buf bytes;
	int64_t start; /* their offset in the output; past the cursor if what lay there was dropped
			*/
	int64_t total; /* the length of the output, dropped parts included */
};

/* Reads up to `max` consecutive bytes into *out, which starts zeroed. Output that was dropped whole
 * is ERR_NOT_FOUND, like one that never existed, and the message says which it is. */
bool saved_read(const char *session, const char *task, int64_t cursor, size_t max,
		struct saved_page *out, struct err *e);

static inline void drop_saved_page(struct saved_page *p)
{
	drop_buf(&p->bytes);
}
