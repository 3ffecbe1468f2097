/* Noting the state of everything in a repository's metadata that decides what Git runs. All of it
 * blocks, briefly. */
#pragma once

#include "common/json.h"

/* A state is a string: one of these, and then the text, the link's target or a fingerprint. */
enum {
	STATE_ABSENT = '-',
	STATE_TEXT = 't',
	STATE_SHARED_TEXT = 's', /* a file with another hard link, through which it could change */
	STATE_LINK = 'l',
	STATE_OTHER = 'o',
};

/* Follows no final link, and reads a regular file only `with_text`. The caller frees the result. */
char *git_state_of(const char *path, bool with_text);
/* Adds to `states`, by their names relative to it, the states of a metadata directory's entries,
 * those of its submodules and linked worktrees too. Absent ones are left out. A `.git` file or link
 * gets the name "". `visit` is told of each path before it is read. False if the states could
 * change with no change to any of those. */
bool git_state_of_place(const char *place, bool is_directory, json_object *states,
			void (*visit)(void *data, const char *path), void *data);
/* Where a `.git` file or link in this state leads, whether or not that exists; NULL if nowhere. */
char *git_state_target(const char *marker, const char *state);
