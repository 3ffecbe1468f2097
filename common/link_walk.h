/* Resolving a path a name at a time, while the caller decides which links to follow. The result is
 * only text: whoever acts on it must guard against links that appear later. */
#pragma once

#include "common/buf.h"

struct link_walk {
	struct buf path;  /* where it stands: clean and absolute */
	const char *rest; /* what is left to walk: empty, or from a slash on */
	/* The rest is private. */
	char *way;
	int links;
};

/* `directory` is where a relative way starts, and must be clean, absolute and free of links. */
struct link_walk link_walk_start(const char *directory, const char *way);
/* Enters the next name, after any `.` and `..`. False at the end. Does not look at the disk. */
bool link_walk_next(struct link_walk *w);
/* Stands at another clean, absolute path instead. */
void link_walk_move(struct link_walk *w, const char *path);
/* Whether it has followed as many links as the kernel would. */
bool link_walk_is_spent(const struct link_walk *w);
/* Goes on through the link at which it stands. */
void link_walk_follow(struct link_walk *w, const char *target);
/* Where it stands, with what is left added as mere text. The caller frees the result. */
char *link_walk_result(const struct link_walk *w);
void drop_link_walk(struct link_walk *w);

/* What a link says, or NULL if there is none. Blocks. The caller frees the result. */
char *link_read(const char *path);
