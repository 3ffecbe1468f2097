/* Keeping track of the secret files in a tree, at a cost that follows what changed and not the size
 * of the tree. All of it blocks. */
#pragma once

#include "common/strv.h"

struct finder;

struct finder *finder_new(const char *root);
/* Appends the paths of those that have appeared since the last time, nearest the root first, and
 * perhaps some that it gave before. */
void finder_update(struct finder *f, struct strv *out);
void finder_free(struct finder *f);
