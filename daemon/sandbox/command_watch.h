/* Watching a confined command that can write for what no mount can stop: settings and hooks planted
 * for Git (git/watch.h), and new files that other programs run (autorun_hold.h). They are set aside
 * as they are written, and once more at the end. The disk is read in the workspace's lane. */
#pragma once

#include "daemon/sandbox/policy.h"

/* None fires before the call that leads to it has returned. */
struct command_watch_ops {
	/* Once, and first. The command may start now, unless there is a `refusal`. */
	void (*on_ready)(void *data, const char *refusal);
	/* What has been set aside. The session has been warned of it too. */
	void (*on_note)(void *data, const char *note);
	/* Once, and last, after command_watch_end. The watch is freed on return. */
	void (*on_end)(void *data);
};

/* For a command that is to run under `sent`. It is refused if it may write Git's metadata and the
 * journal cannot be stored. */
struct command_watch *command_watch_begin(const struct resolved_policy *r,
					  const struct sandbox_policy *sent, bool writes_metadata,
					  const struct command_watch_ops *ops, void *data);
/* After on_ready, once the command is dead or will never run. */
void command_watch_end(struct command_watch *w);
/* After store_open, and before any command: ends the watches of a daemon that died. Blocks. */
void command_watch_recover(void);
