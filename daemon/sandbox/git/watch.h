/* Guarding Git where mounts cannot. What Git would run is noted before a confined command that can
 * write, and whatever changes it is set aside: as it is written, and once more at the end. */
#pragma once

#include "daemon/sandbox/policy.h"

struct git_watch;

/* For a command about to run under `sent`. NULL if the note cannot be stored and the command may
 * write metadata. */
struct git_watch *git_watch_begin(const struct resolved_policy *r,
				  const struct sandbox_policy *sent, bool writes_metadata,
				  struct err *e);
/* Once the command is dead. Frees w and calls back once, perhaps at once, with what to report. */
void git_watch_end(struct git_watch *w, void (*done)(void *data, const struct strv *notes),
		   void *data);
/* For a command that never ran. */
void git_watch_cancel(struct git_watch *w);
/* After store_open: ends the watches of a daemon that died, with a warning in each session where
 * something was set aside. Blocks. */
void git_watch_recover(void);
/* Logs a note, and stores it as a warning of the session. */
void git_watch_tell(const char *session, const char *note);
