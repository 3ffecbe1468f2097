/* Holding the autorun files (autorun.h) that a command makes, until the user trusts them. Other
 * programs do not ask Zuno what is trusted, so such a file is renamed to where they do not look.
 * All of it blocks. `entries` are those of root_index.h. */
#pragma once

#include "daemon/sandbox/watch_scope.h"

struct autorun_watch {
	const struct watch_scope *scope;
	struct users_file *files;
	size_t count;
};

/* Notes which files are the user's: before the command all, and after it those closed to it. */
void autorun_watch_note(struct autorun_watch *w, const struct strv *entries, bool before_command);
/* Holds the others. */
void autorun_watch_check(const struct autorun_watch *w, const struct strv *entries,
			 struct watch_notes *notes);
void drop_autorun_watch(struct autorun_watch *w);

/* Gives a held file its own name. What has that name is kept beside it. */
bool autorun_release(const char *held, struct err *e);
