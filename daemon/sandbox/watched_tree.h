/* Hearing of the entries that appear in a tree, at a cost that follows what changed and not the
 * size of the tree. All of it blocks, and one thread at a time may use a tree. */
#pragma once

#include "common/strv.h"

enum descent {
	DESCENT_SKIP,
	DESCENT_ENTER,
	DESCENT_ENTER_LAST, /* a survey reads it only after all the rest */
	DESCENT_STOP,	    /* give up on all that waits to be read */
};

struct watched_tree_rules {
	/* Directories that a survey reads, nearest the root first. One that appears later is read
	 * to any depth. */
	size_t survey_max;
	size_t watches_max;
	/* Hears of each entry at least once, and says what to do with a directory. `name` is NULL
	 * for a directory that may not be listed. */
	enum descent (*on_entry)(void *data, const char *directory, const char *name,
				 bool is_directory);
	void *data;
};

enum coverage {
	COVERAGE_WHOLE,
	COVERAGE_PART, /* some directory has no watch */
	COVERAGE_NONE, /* not even the root has one */
};

/* The first update surveys it, and so does the first after the root was replaced. */
struct watched_tree *watched_tree_new(const char *root, const struct watched_tree_rules *rules);
void watched_tree_free(struct watched_tree *t);
/* Catches up with the disk. `midway` says that a command may still be writing, and then it does
 * only a little. False if it gave up with more to do. */
bool watched_tree_update(struct watched_tree *t, bool midway);
/* Has the next update read the tree from the top. */
void watched_tree_survey(struct watched_tree *t);
enum coverage watched_tree_coverage(const struct watched_tree *t);
/* Readable when there is something to catch up with; -1 if inotify is not to be had. */
int watched_tree_fd(const struct watched_tree *t);
