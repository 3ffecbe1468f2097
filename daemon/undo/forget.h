/* Removing the checkpoints of sessions that are archived or deleted. */
#pragma once

#include "common/strv.h"

/* Also removes all that is kept of a workspace that is left with none. `sessions` is borrowed until
 * `done`, which never fires at once. */
void undo_forget(const struct strv *sessions, void (*done)(void *data), void *data);
