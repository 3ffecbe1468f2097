/* Namespaces that several sandboxes share: a session's loopback, and the overlay of each cache.
 *
 * All belong to one user namespace, which a sandbox's first process joins before it becomes
 * bubblewrap. Descriptors keep them alive, so none costs a process. */
#pragma once

#include "broker/linux/blueprint.h"

#include <sys/queue.h>

/* One sandbox's hold on what it shares. Zeroed holds nothing. */
struct share {
	/* Fires, from the loop, when it is worth calling share_acquire again. It may drop no share.
	 */
	void (*on_progress)(struct share *share);
	struct shared **items; /* the user namespace, the loopback if there is one, the overlays */
	size_t count;
	bool listed; /* `items` is complete */
	LIST_ENTRY(share) link;
};

enum share_state { SHARE_FAILED, SHARE_PENDING, SHARE_READY };

/* Holds what the setup needs, and starts making what does not exist yet. A cache that cannot be
 * overlaid is no failure: it stays a plain private directory. */
enum share_state share_acquire(struct share *share, const struct setup *s, const char *session,
			       struct err *e);
/* The descriptors that a child needs for the two calls below. The caller frees them. */
int *share_list_fds(const struct share *share, size_t *count);
/* For a child. Has the overlays forget which files the host lacked when a command last looked. */
void share_refresh(const struct share *share);
/* For the child that is about to become bubblewrap: joins all that the share holds, and makes the
 * plan's mounts. *assembled is false on a host where bubblewrap has to make them. */
bool share_enter(const struct share *share, const struct setup *s, bool *assembled, struct err *e);
void drop_share(struct share *share);

/* The caller drops the result. */
struct overlay_secrets share_list_secrets(void);
/* Ends the overlays that nothing holds, without waiting for their time to run out. */
void share_close_unused_overlays(void);
