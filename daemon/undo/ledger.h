/* What is stored about one workspace: its files as they were last seen, each distinct content once,
 * and what every turn changed. Paths are relative to the workspace. Everything here blocks, and a
 * ledger is for one thread at a time. */
#pragma once

#include "daemon/digest.h"
#include "daemon/undo/gaps.h"

/* What is at a path. */
struct state {
	uint32_t mode; /* with the type; 0 if nothing is there */
	/* The id of a file's bytes or a link's target, and 0 for a directory. Where those, or a
	 * directory's entries, were not captured, it is minus the enum gap that says why. */
	int64_t content;
};

static inline bool state_eq(struct state a, struct state b)
{
	return a.mode == b.mode && a.content == b.content;
}

struct entry {
	char *name;
	struct state state;
	int64_t stamp; /* changes when the file does... */
	bool racy;     /* ...unless it was taken too soon after the last change */
	int64_t inode;
};

struct entries {
	struct entry *items;
	size_t count;
};

struct change {
	char *path;
	struct state old, new;
	bool secret; /* the rules deny reading it */
};

struct change_list {
	struct change *items;
	size_t count;
};

void drop_entries(struct entries *list);
void drop_change_list(struct change_list *list);

struct ledger;

/* Without `create`, a missing one is ERR_NOT_FOUND. Turns that were left open get a gap. */
bool ledger_open(const char *path, bool create, struct ledger **out, struct err *e);
void ledger_close(struct ledger *l);
/* Closes it and removes its file. */
void ledger_destroy(struct ledger *l);

/* The rest belongs inside a transaction. A failure dooms it, so callers check the commit alone. */
void ledger_begin(struct ledger *l);
bool ledger_commit(struct ledger *l, struct err *e);
void ledger_rollback(struct ledger *l);
bool ledger_failed(const struct ledger *l);

/* The id of these bytes; 0 if they are not stored. */
int64_t ledger_find(struct ledger *l, const struct buf *bytes);
/* The same, but stores them if there is room. They last as long as an entry or change has the id.
 */
int64_t ledger_keep(struct ledger *l, const struct buf *bytes);
/* Replaces what out holds. False if the content is missing or damaged. */
bool ledger_load(struct ledger *l, int64_t content, struct buf *out);

/* A directory's entries, sorted by name; only that of `name`, unless it is NULL. */
struct entries ledger_entries(struct ledger *l, const char *directory, const char *name);
void ledger_put_entry(struct ledger *l, const char *directory, const struct entry *entry);
void ledger_remove_entry(struct ledger *l, const char *directory, const char *name);

int64_t ledger_open_turn(struct ledger *l, const char *session);
/* A turn that changed nothing is forgotten. Any other ends the chance to redo its session's. */
void ledger_close_turn(struct ledger *l, int64_t turn, bool ran_commands);
/* Merges a change with the turn's earlier one to that path, if it starts where that ended. One
 * that ends in something uncaptured is kept only if it has earlier content to give back. */
void ledger_add_change(struct ledger *l, int64_t turn, const struct change *c);
/* path is "" for a gap that names none. Turn 0 stands for every open one. */
void ledger_add_gap(struct ledger *l, int64_t turn, enum gap gap, const char *path);

/* The turn that is next to be undone, or redone; 0 if none is. */
int64_t ledger_next_turn(struct ledger *l, const char *session, bool redo);
void ledger_set_undone(struct ledger *l, int64_t turn, bool undone);
/* Sorted by path. */
struct change_list ledger_changes(struct ledger *l, int64_t turn);
/* A stretch of the net changes to files and links, sorted by path, that a session's turns from
 * `first_turn` on have made and that are not undone. It starts past the path `after`. */
struct change_list ledger_net_changes(struct ledger *l, const char *session, int64_t first_turn,
				      const char *after, int64_t limit);
/* How many paths a turn's gaps of a kind name, or 1 if they name none. Appends up to `limit`. */
size_t ledger_gaps(struct ledger *l, int64_t turn, enum gap gap, int64_t limit, struct strv *paths);

void ledger_forget(struct ledger *l, const char *session);
bool ledger_has_turns(struct ledger *l);
