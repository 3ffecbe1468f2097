/* The reasons why something that happened in a turn cannot be undone. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* These numbers are stored. */
enum gap {
	GAP_IGNORED = 1,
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
	/* Those from here on do not show that the turn changed anything. */
	GAP_CAVEATS,
	GAP_NOT_THE_TURNS = GAP_CAVEATS,
	GAP_IGNORED_DIRECTORIES,
	GAP_BEYOND,
	GAP_END,
};

struct ledger;

/* Appends a sentence for each kind of gap that a turn has. */
void gaps_describe(struct ledger *l, int64_t turn, json_object *sentences);
/* Appends ": a, b and 3 more" for the first few of `total` paths, made visible; nothing for none.
 */
void gaps_add_paths(struct buf *out, const struct strv *paths, size_t total);
