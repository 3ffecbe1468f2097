/* Making and joining the namespaces behind broker/linux/shared_namespaces.h. */
#pragma once

#include "common/err.h"

/* Has bubblewrap make the user namespace that owns the others, unless that is done. Hosts such as
 * Ubuntu let no other program make one. */
bool namespace_init(const char *launcher, struct err *e);
/* Whether that is done, and a child that joins can use broker/linux/assembly.h. */
bool namespace_assembles(void);
/* What bubblewrap runs for that: `zuno-broker holder`. */
_Noreturn void namespace_holder_main(void);

/* After namespace_init. Each blocks, and returns the descriptor of a new namespace, or -1. */
int namespace_make_loopback(struct err *e);
/* A mount namespace in which `upper` shows `lower` through itself. It logs a failure; on success
 * the caller owns *settings too. */
int namespace_make_overlay(const char *lower, const char *upper, int *settings);
/* Empties an overlay's cache of names. */
void namespace_refresh_overlay(int settings);

/* The rest are for a child of the broker, and leave errno on failure. First it joins the user
 * namespace, and `network` unless that is -1, and may take a copy of the host's mounts. */
bool namespace_join(int network, bool own_mounts);
/* Brings up the loopback of the caller's network namespace. */
bool namespace_raise_loopback(void);
/* Mounts an overlay at the same path among the child's own mounts. */
bool namespace_import_overlay(int overlay, const char *path);
/* Binds a symbolic link onto itself, after which it cannot be removed, renamed or replaced. */
bool namespace_hold_link(const char *path);
/* Makes the device files that bubblewrap shows read-only, which still lets data through. Root owns
 * them, and could otherwise change the mode of the host's /dev/null with no capability. */
bool namespace_guard_devices(void);
