/* Holding the autorun files (autorun.h) that a command makes, until the user trusts them. Other
 * programs do not ask Zuno what is trusted, so such a file is renamed to where they do not look. */
#pragma once

#include "daemon/sandbox/policy.h"

struct autorun_watch;

/* For a confined command that can write. Until the end, on_note hears once of each file held. */
struct autorun_watch *autorun_watch_begin(const struct resolved_policy *r,
					  void (*on_note)(void *data, const char *note),
					  void *data);
/* Once the command is dead and its roots have settled (git_tree.h). Frees w, which may be NULL. */
void autorun_watch_end(struct autorun_watch *w);
/* The same for a command that never ran; nothing is held or told. */
void autorun_watch_cancel(struct autorun_watch *w);
/* For a command that a dead daemon started at `since_s`, with these paths closed to it. */
void autorun_recover(const char *session, const struct strv *roots, const struct strv *closed,
		     int64_t since_s);

/* Gives a held file its own name. What has that name is kept beside it. */
bool autorun_release(const char *held, struct err *e);
