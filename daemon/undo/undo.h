/* Undoing and redoing a session's turns, and forgetting them. */
#pragma once

#include "daemon/gate/authority.h"

/* Fires once, never at once. On success the callee owns the result, {restored, conflicts,
 * notCaptured}. `note` is for the model. */
typedef void undo_cb(void *data, json_object *take_result, const char *note,
		     const struct err *failure);

/* One step back or forward, writing only what `a` may write. With none to take it is ERR_CONFLICT.
 */
void undo_start(const char *session, struct authority *a, bool redo, undo_cb *done, void *data);

/* Removes the checkpoints of these sessions, and all that is kept of a workspace that is left with
 * none. `sessions` is borrowed until `done`, which may fire at once. */
void undo_forget(const struct strv *sessions, void (*done)(void *data), void *data);
