/* Bytes that only grow: the latest in memory, the rest in an unlinked file. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* Zeroed is empty. */
struct spill {
	struct buf tail; /* append here */
	uint64_t filed;
	int fd; /* open if anything is filed */
};

uint64_t spill_size(const struct spill *s);
/* Moves a tail that has grown large to the file, in the daemon's data directory. */
bool spill_settle(struct spill *s, struct err *e);
/* The range must lie within the spill. */
bool spill_read(const struct spill *s, char *to, size_t size, uint64_t offset, struct err *e);
void drop_spill(struct spill *s);
