/* One file's change, in memory: what the file holds, what it is to hold, and whether the session
 * has seen what it would lose. */
#pragma once

#include "daemon/files/pinned.h"
#include "daemon/files/seen.h"

struct file_state {
	bool exists;
	struct buf content;
};

struct file_change {
	struct pinned *path;
	const char *session; /* borrowed; told if the next daemon must repair the change, or NULL */
	struct file_state before, after;
	struct stat st; /* of the file as it was; after a commit, as it is */
	/* A new file takes mode, owner and attributes from this one, and hard links if it goes. */
	const struct file_change *moved_from;
	mode_t mode;	  /* of any other new file, before the umask */
	enum seen seen;	  /* whether the session knows `before` */
	bool overwritten; /* `after` is all the session's own text */
};

/* Reads the file into both states; a missing one is no failure. If a person was asked, it must be
 * as it was then. Blocks. */
bool change_load(struct file_change *f, const char *session, bool was_asked, struct err *e);
/* Frees both states. */
void change_unload(struct file_change *f);
/* After a commit: notes whether the session knows the new content. */
void change_remember(const struct file_change *f, const char *session);

/* These compose `after`. */

/* The content so far; fails if there is no such file. */
bool change_content(const struct file_change *f, struct slice *out, struct err *e);
void change_set(struct file_change *f, struct buf take_content);
/* Replaces all of a file, unless that would lose content that the session has not seen. */
bool change_overwrite(struct file_change *f, struct slice content, struct err *e);
/* The same for text from someone who saw the file through `read`: what that hid is kept. */
bool change_rewrite(struct file_change *f, struct slice text, struct err *e);
bool change_remove(struct file_change *f, struct err *e);

/* Whether the file is not left as it was. */
bool change_matters(const struct file_change *f);
/* The file that was moved to f, or else f. */
const struct file_change *change_earlier_self(const struct file_change *f);
/* Whether the file got new content, and was not merely removed, moved or left. */
bool change_wrote_content(const struct file_change *f);
