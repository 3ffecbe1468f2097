/* Making and joining the namespaces behind broker/linux/shared_namespaces.h. */
#pragma once

#include "broker/linux/task.h"

/* What this host lets a child of the broker do in a user namespace that bubblewrap has made. */
enum namespace_support {
	NAMESPACE_NO_ENTRY,
	NAMESPACE_JOIN,	    /* enter it, and make namespaces and mounts there */
	NAMESPACE_ASSEMBLE, /* use broker/linux/assembly.h too, which takes Linux 5.12 */
};

struct overlay_layers {
	const char *lower, *upper;
};

/* The first descriptor of each of these tasks' answers is a new namespace.
 *
 * The user namespace owns the others. Bubblewrap makes it, because hosts such as Ubuntu let no
 * other program make one. The answer's id is an enum namespace_support. */
extern const struct task_kind namespace_user_task;
/* This question, like the next, has the user namespace as its descriptor. */
extern const struct task_kind namespace_loopback_task;
/* For a struct overlay_layers: a mount namespace in which `upper` shows `lower` through itself. The
 * answer's second descriptor is for namespace_refresh_overlay. */
extern const struct task_kind namespace_overlay_task;
/* What bubblewrap runs to hand over its user namespace: `zuno-broker holder`. */
_Noreturn void namespace_holder_main(void);

/* The rest are for a child of the broker, and leave errno on failure. The first empties an
 * overlay's cache of names. */
void namespace_refresh_overlay(int settings);
/* Joins `user`, and `network` unless that is -1, and may take a copy of the host's mounts. */
bool namespace_join(int user, int network, bool own_mounts);
/* Mounts an overlay at the same path among the child's own mounts. */
bool namespace_import_overlay(int overlay, const char *path);
/* Binds a symbolic link onto itself, after which it cannot be removed, renamed or replaced. */
bool namespace_hold_link(const char *path);
/* Makes the device files that bubblewrap shows read-only, which still lets data through. Root owns
 * them, and could otherwise change the mode of the host's /dev/null with no capability. */
bool namespace_guard_devices(void);
