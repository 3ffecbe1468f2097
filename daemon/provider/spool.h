/* Bytes that only grow: the latest in memory, the rest in an unlinked file. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* Zeroed is empty. */
struct spool {
	struct buf tail; /* append here */
	uint64_t filed;
	int fd; /* open if anything is filed */
};

uint64_t spool_size(const struct spool *s);
/* Moves a tail that has grown large to the file, in the daemon's data directory. */
bool spool_settle(struct spool *s, struct err *e);
/* The range must lie within the spool. */
bool spool_read(const struct spool *s, char *to, size_t size, uint64_t offset, struct err *e);
void drop_spool(struct spool *s);
