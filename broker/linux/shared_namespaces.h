/* Namespaces that several sandboxes share: a session's loopback, and the overlay of each cache.
 *
 * All belong to one user namespace, which bubblewrap joins before it makes its own. Descriptors
 * keep them alive, so none costs a process. */
#pragma once

#include "broker/base/setup.h"

/* One sandbox's hold on what it shares. Zeroed holds nothing. */
struct share {
	struct shared **items;
	size_t count;
	bool guard_devices;
	bool assembled; /* its mounts are to be made by broker/linux/assembly.h */
	struct strv held_links;
};

/* Makes whatever does not exist yet, which blocks for a few milliseconds. A cache that cannot be
 * overlaid is no failure: it stays a plain private directory. A `trial` that precedes all commands
 * shares only a loopback. *out is to be dropped either way. */
bool share_acquire(const char *launcher, const struct setup *s, const char *session, bool trial,
		   struct share *out, struct err *e);
/* Adds what sandboxes have hidden in an overlay and the host has since removed. While any of them
 * has a mount on such a file, the overlay goes on showing it to all. */
void share_add_gone(struct places *places);
bool share_has_gone(void);
/* Ends the overlays that nothing holds, without waiting for their time to run out. */
void share_close_unused_overlays(void);
/* For the child that is about to become bubblewrap. Leaves errno on failure. */
bool share_enter(const struct share *share);
/* Has the overlays forget which files the host lacked when a command last looked. Blocks. */
void share_refresh(const struct share *share);
/* Appends bytes that are equal for two shares only if they hold the same things. */
void share_identify(const struct share *share, struct buf *out);
void drop_share(struct share *share);
