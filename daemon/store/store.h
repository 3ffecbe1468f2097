/* The database: opening it, transactions, and getting them onto the disk. */
#pragma once

#include "common/err.h"

/* Opens or creates it in the data directory. One from a newer Zuno is refused untouched. */
bool store_open(const char *directory, struct err *e);
void store_close(void);

/* Makes sure that the next daemon will find what is committed from here on; every transaction
 * begins with this. If the database's files were removed or replaced, it blocks while it writes
 * them anew from the open ones. */
bool store_check(struct err *e);
/* Registers the one function that store_check asks first: whether the directory is still ours.
 * ERR_CONFLICT says that it is another daemon's for good. */
void store_watch_directory(bool (*is_ours)(struct err *e));

/* Transactions nest, and only the outermost commits. A statement that fails inside one dooms it,
 * so callers check store_commit alone. */
void store_begin(void);
bool store_commit(struct err *e);
/* For a change that has nobody to report to. */
bool store_commit_or_log(void);
/* Registers the one function that is told of each failed commit. It must not use the store. */
void store_watch_failures(void (*on_failure)(void));

/* The state of work that frees space, in many transactions, on a disk that may be full. */
struct squeeze {
	bool cramped; /* each transaction is to be as small as it can */
	bool retrying;
};
/* Call it after each commit, with `failure` zeroed or as the commit left it. True if the disk was
 * full and another try may work: `failure` is cleared, and `resume` fires later. One at a time. */
bool store_make_room(struct squeeze *s, struct err *failure, void (*resume)(void));

/* Calls back, never at once, when all that is committed is on the disk; e is NULL on success. */
void store_sync(void (*done)(void *data, const struct err *e), void *data);
