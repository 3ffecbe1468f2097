/* What is stored about one workspace: its files as they were last seen, each distinct content once,
 * and what every step changed. Paths are relative to the workspace. Everything here blocks, and a
 * ledger is for one thread at a time. */
#pragma once

#include "daemon/base/digest.h"
#include "daemon/undo/gaps.h"

#include <sys/stat.h>

/* What is at a path. Zeroed is nothing. */
struct state {
	uint32_t mode;	    /* with the type */
	enum gap gap;	    /* why a file's bytes, or a directory's entries, were not captured */
	int64_t written_at; /* the modification time of a file that Git ignores; otherwise 0 */
	/* Of a file's bytes or a link's target; otherwise empty. Content has no other name, so a
	 * state can lead to the right bytes or to none. */
	struct digest digest;
};

/* Anything but a directory. */
static inline bool state_is_file(const struct state *s)
{
	return s->mode && !S_ISDIR(s->mode);
}

static inline bool state_has_content(const struct state *s)
{
	return *s->digest.hex;
}

static inline bool state_eq(const struct state *a, const struct state *b)
{
	return a->mode == b->mode && a->gap == b->gap && str_eq(a->digest.hex, b->digest.hex);
}

struct entry {
	char *name;
	struct state state;
	int64_t stamp; /* changes when the file does... */
	bool racy;     /* ...unless it was taken too soon after the last change */
	int64_t inode;
	int64_t made_by; /* for one with a gap: the turn that made all of it, or 0 */
};

struct entries {
	struct entry *items;
	size_t count;
};

struct change {
	char *path;
	struct state old, new;
	bool secret;  /* the rules deny reading it */
	bool by_tool; /* a file tool touched it */
};

struct change_list {
	struct change *items;
	size_t count;
};

/* Whatever changes files is a step, which users know as a checkpoint. These numbers are stored. */
enum step_kind {
	STEP_TURN,
	STEP_UNDO,
	STEP_REDO,
	STEP_RESTORE,
	STEP_CRASH, /* what changed after the last scan of a turn whose end was not recorded */
};

/* Where a turn stands with undo and redo. These numbers are stored. */
enum standing {
	STANDING_LIVE,
	STANDING_UNDONE,
	STANDING_HALFWAY,   /* an undo or a redo has not finished, so either may follow */
	STANDING_ABANDONED, /* undone, and a later turn has ended the chance to redo it */
};

struct step {
	int64_t id;
	char *session;
	enum step_kind kind;
	enum standing standing;
	int64_t time_ms; /* 0 if it is not known */
};

struct step_list {
	struct step *items;
	size_t count;
};

void drop_entries(struct entries *list);
void drop_change_list(struct change_list *list);
void drop_step_list(struct step_list *list);

struct ledger;

/* Without `create`, a missing one is ERR_NOT_FOUND. One of an earlier format is migrated. */
bool ledger_open(const char *path, bool create, struct ledger **out, struct err *e);
void ledger_close(struct ledger *l);
/* Closes it and removes its file. */
void ledger_destroy(struct ledger *l);

/* The rest belongs inside a transaction. A failure dooms it, so callers check the commit alone. */
void ledger_begin(struct ledger *l);
/* Drops the content that no entry or change names any more, and syncs the rest to the disk. */
bool ledger_commit(struct ledger *l, struct err *e);
void ledger_rollback(struct ledger *l);
bool ledger_failed(const struct ledger *l);

bool ledger_holds(struct ledger *l, const struct digest *digest);
/* Stores bytes under their digest, unless that is held. False if there is no room. */
bool ledger_keep(struct ledger *l, const struct digest *digest, const struct buf *bytes);
/* For bytes that are about to lose their only other copy: proves the stored one or replaces it, and
 * takes what room the disk has. */
void ledger_rescue(struct ledger *l, const struct digest *digest, const struct buf *bytes);
/* Replaces what out holds. False if the content is missing, or does not match the digest. */
bool ledger_load(struct ledger *l, const struct digest *digest, struct buf *out);

/* The workspace's own entry has this directory, and no name. */
#define ABOVE_ROOT "/"

/* The directory that a path is in, which is "" at the top. The caller frees the result. */
char *ledger_directory_of(const char *path);
/* A directory's entries, sorted by name; only that of `name`, unless it is NULL. */
struct entries ledger_entries(struct ledger *l, const char *directory, const char *name);
void ledger_put_entry(struct ledger *l, const char *directory, const struct entry *entry);
void ledger_remove_entry(struct ledger *l, const char *directory, const char *name);
/* Appends the paths of the entries that have one of a set of gaps, but for those that `turn` made.
 * A directory's ends in `/`, and the workspace's own is "". */
void ledger_uncaptured(struct ledger *l, unsigned gaps, int64_t turn, struct strv *paths);
/* The next scan makes them again. */
void ledger_drop_entries(struct ledger *l);

/* A turn stays open until it is closed. Any other step is whole once it is committed. */
int64_t ledger_add_step(struct ledger *l, const char *session, enum step_kind kind);
/* A turn that changed nothing is forgotten. Any other ends the chance to redo its session's. */
void ledger_close_turn(struct ledger *l, int64_t turn, bool ran_commands);
struct step_list ledger_open_turns(struct ledger *l);
/* Up to `limit` closed steps that have changes, newest first, starting at `newest`. A NULL session
 * stands for all. */
struct step_list ledger_steps(struct ledger *l, const char *session, int64_t newest, int64_t limit);
/* The turn that is next to be undone, or redone; 0 if none is. */
int64_t ledger_next_turn(struct ledger *l, const char *session, bool redo);
enum standing ledger_standing(struct ledger *l, int64_t turn);
void ledger_set_standing(struct ledger *l, int64_t turn, enum standing standing);
void ledger_remove_step(struct ledger *l, int64_t step);
/* Removes the oldest turn, or else the oldest other step, if more than `spared` are left. */
bool ledger_remove_oldest(struct ledger *l, bool turn, int64_t spared);
void ledger_forget(struct ledger *l, const char *session);
bool ledger_has_steps(struct ledger *l);

/* Merges a change with the step's earlier one to that path, if it starts where that ended. One
 * that ends in something uncaptured is kept only if it has earlier content to give back. */
void ledger_add_change(struct ledger *l, int64_t step, const struct change *c);
void ledger_mark_by_tool(struct ledger *l, int64_t step, const char *path);
/* Sorted by path. */
struct change_list ledger_changes(struct ledger *l, int64_t step);
/* How many files and links a step changed. Appends the paths of up to `limit`. */
size_t ledger_changed_files(struct ledger *l, int64_t step, int64_t limit, struct strv *paths);
/* A stretch of the net changes to files and links, sorted by path, that a session's turns from
 * `first_turn` on have made and that are not undone. It starts past the path `after`. Ignored
 * files are among them only if a file tool touched them. */
struct change_list ledger_net_changes(struct ledger *l, const char *session, int64_t first_turn,
				      const char *after, int64_t limit);

/* path is "" for a gap that names none. Turn 0 stands for every open one. */
void ledger_add_gap(struct ledger *l, int64_t turn, enum gap gap, const char *path);
/* How many paths a turn's gaps of a kind name, or 1 if they name none. Appends up to `limit`. */
size_t ledger_gaps(struct ledger *l, int64_t turn, enum gap gap, int64_t limit, struct strv *paths);
