/* The reasons why something that happened in a turn cannot be undone. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* These numbers are stored. */
enum gap {
	GAP_NONE,
	GAP_IGNORED,
	GAP_LARGE,
	GAP_NO_ROOM,
	GAP_UNREADABLE,
	GAP_HIDDEN,
	GAP_SPECIAL,
	GAP_MOVED_IN,
	GAP_OUTSIDE,
	GAP_GIT,
	GAP_BACKGROUND,
	GAP_UNFINISHED,
	GAP_HUGE_TREE,
	GAP_NOT_THE_TURNS,
	GAP_IGNORED_DIRECTORIES,
	GAP_BEYOND,
	GAP_CROWDED,
	GAP_CROWDED_DIRECTORIES,
	GAP_SET_APART, /* its "path" is the id of a checkpoint */
	GAP_END,
};

/* Sets of gaps, a bit for each. */
enum {
	/* Those that do not show that the turn changed anything. */
	GAPS_CAVEATS = 1 << GAP_NOT_THE_TURNS | 1 << GAP_IGNORED_DIRECTORIES | 1 << GAP_BEYOND |
		       1 << GAP_CROWDED_DIRECTORIES,
	/* Those that leave something of worth without a copy. */
	GAPS_UNPROTECTED = 1 << GAP_LARGE | 1 << GAP_NO_ROOM | 1 << GAP_UNREADABLE |
			   1 << GAP_MOVED_IN | 1 << GAP_CROWDED | 1 << GAP_HUGE_TREE | 1 << GAP_GIT,
};

struct ledger;

/* Appends a sentence for each kind of gap that a turn has. */
void gaps_describe(struct ledger *l, int64_t turn, json_object *sentences);
/* What a turn says at its start of the files that it cannot protect; NULL if there are none. The
 * caller frees the result. */
char *gaps_warning(struct ledger *l);
/* Appends ": a, b and 3 more" for the first few of `total` paths, made visible; nothing for none.
 */
void gaps_add_paths(struct buf *out, const struct strv *paths, size_t total);
