/* Output of any length in bounded memory: its head and tail here, and the whole in a capped file
 * that `bg` reads back by the call's id. */
#pragma once

#include "common/id.h"
#include "daemon/authority/authority.h"
#include "daemon/mask/mask.h"
#include "daemon/process/saved_output.h"

/* The most that a tool returns at once. */
enum { TOOL_OUTPUT_MAX = 48 << 10 };

struct spool {
	struct id session, task;
	struct buf head, tail;
	uint64_t total;
	int64_t limit;
	struct saved *file; /* NULL until one is made */
};

/* The file is made once the output outgrows a result. */
struct spool spool_for(const struct authority *a, struct id session, struct id task);
/* Makes it now. */
void spool_open_file(struct spool *s);
void spool_add(struct spool *s, const char *data, size_t size);
/* Appends the output, or its two ends and how to read the rest. The ends are masked. */
void spool_show(const struct spool *s, const struct secrets *secrets, struct buf *out);
void drop_spool(struct spool *s);

/* True if a masked output was too large to return, and has been replaced as by spool_show. */
bool spool_shorten(struct buf *output, const struct authority *a, struct id session,
		   struct id task);
