/* The paths that a user names to restore or to leave out. A directory stands for all below it. */
#pragma once

#include "daemon/undo/ledger.h"

/* `paths` are sorted, clean and relative to the workspace, which itself is "". A path that is not
 * UTF-8 may be named as clients were shown it. */
bool selection_covers(const struct strv *paths, const char *path);
/* One of the paths that covers none of the changes, borrowed; NULL if there is none. */
const char *selection_find_unused(const struct strv *paths, const struct change_list *changes);
/* Leaves the changes that the paths cover. */
void selection_keep(const struct strv *paths, struct change_list *changes);
