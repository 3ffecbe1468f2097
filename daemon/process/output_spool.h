/* Output of any length in bounded memory: its head and tail here, and the whole in a capped file
 * that `bg` reads back by the call's id. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/mask/mask.h"
#include "daemon/process/saved_output.h"

struct spool {
	struct id session, task;
	struct buf head, tail;
	uint64_t total;
	int64_t limit;
	struct saved *file; /* NULL until one is made */
};

/* The file is made once the output outgrows a result, or at once if `keep`. */
void spool_init(struct spool *s, const struct call *c, bool keep);
void spool_add(struct spool *s, const char *data, size_t size);
/* Ends the file, of a spool that keeps one, with a closing line. */
void spool_finish(struct spool *s, const char *closing);
/* Appends the output, or its two ends and how to read the rest. The ends are masked. */
void spool_show(const struct spool *s, const struct secrets *secrets, struct buf *out);
void drop_spool(struct spool *s);

/* Replaces a call's output, if that is too large to return, by what spool_show makes of it. */
void spool_bound_output(struct call *c);
