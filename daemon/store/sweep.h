/* Deleting sessions. One vanishes at once; its rows go in slices, so that the loop keeps turning.
 */
#pragma once

#include "common/err.h"
#include "common/strv.h"

/* Inside a transaction. Of the session only its session.deleted event will stay. */
void sweep_doom(const char *session);
/* Appends the deleted sessions that are not yet swept. */
bool sweep_doomed(struct strv *out, struct err *e);
/* Removes those sessions' rows and gives the space back. One sweep runs at a time, and `sessions`
 * is borrowed until `done`, which never fires at once and gets NULL on success. */
void sweep_start(const struct strv *sessions, void (*done)(const struct err *e));
