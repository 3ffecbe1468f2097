/* For one writable root, the spans of time in which a call could write to it. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

#include <sys/types.h>

/* Nanoseconds as file timestamps count them, from `start` up to but not including `end`. */
struct span {
	int64_t start, end;
	uint64_t untouched; /* a bit for each place that the call is known not to have made */
};

#define SPAN_OPEN INT64_MAX
/* In `untouched`: for a place without its bit, only time tells. */
#define SPAN_UNWATCHED (1ULL << 63)

/* Beyond this, the spans closest to each other are joined, which forgets none of their time. */
enum { JOURNAL_SPANS_MAX = 16384 };

/* A span that is on the disk, and that this process has yet to close. */
struct journal_entry {
	struct journal_entry *next;
	char *path;
	off_t offset;
	struct span span;
};

/* Stores entry->span as open. The entry must stay where it is until journal_close. */
bool journal_open(struct journal_entry *entry, const char *data_directory, const char *root,
		  struct err *e);
/* Stores entry->span as it now is. Must follow every journal_open, even one that failed. */
void journal_close(struct journal_entry *entry);
/* Fills an empty buffer with a root's spans. One that an earlier daemon left open ends where this
 * daemon began. False if there is a journal that cannot be read. */
bool journal_read(const char *data_directory, const char *root, struct buf *spans);
