/* The files from which other agents and editors start programs by themselves. */
#pragma once

#include "common/strv.h"

/* Added to the name of one that an agent made, until `zuno trust`. */
#define AUTORUN_HELD ".zuno-held"

/* Whether an entry is such a file, a directory that may hold some, or either one held. Both paths
 * are relative to a writable root. In dependencies and build output nothing is. */
bool autorun_starts_at(const char *directory, const char *name);
/* Whether a relative path is such a file or lies in one, whether or not it exists. */
bool autorun_covers(const char *relative);

/* Each appends what such entries, by their absolute paths, stand for. The first gives all that
 * could be there, the second what is, and the third what is held, by its present name. */
void autorun_list_possible(const char *entry, struct strv *out);
void autorun_list_present(const struct strv *entries, struct strv *out);
void autorun_list_held(const struct strv *entries, struct strv *out);
/* Whether its program rewrites it in everyday use. */
bool autorun_is_rewritten(const char *path);
/* Whether one that is present could start something as it stands. */
bool autorun_is_armed(const char *path);
