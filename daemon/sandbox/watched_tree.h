/* Keeping track of every `.git` and `HEAD` under the writable roots, at a cost that follows what
 * changed and not the size of the tree. */
#pragma once

#include "common/strv.h"

/* Catches up with the disk, in slices that let the loop turn, and then calls back once: at once
 * if there is little to do. `roots` is borrowed until then. */
void git_tree_settle(const struct strv *roots, void (*done)(void *data), void *data);
/* The same before the loop runs. Blocks. */
void git_tree_settle_now(const struct strv *roots);
/* A descriptor that is readable when a tree has changed; -1 if there is none to be had. */
int git_tree_fd(void);
/* Takes in one slice of the changes to every tree. Sets *found if a `.git` or `HEAD` has appeared
 * since the last call. True if nothing is left. */
bool git_tree_follow(bool *found);
/* Appends the paths of those that are known, after one more slice. */
void git_tree_markers(const struct strv *roots, struct strv *out);

/* Whether to keep track of another entry too. `directory` is relative to its root. */
typedef bool git_tree_seeker(const char *directory, const char *name);
/* Sets the one seeker, before the first tree is read. */
void git_tree_seek(git_tree_seeker *wanted);
/* Like git_tree_markers, for what the seeker wanted. False if a tree is too large to be known. */
bool git_tree_sought(const struct strv *roots, struct strv *out);
