/* Following a session: its latest history, then its events, across dropped links. */
#pragma once

#include "client/terminal/app.h"

/* Leaves the current session, whose turn goes on, and abandons every open call. */
void follow_leave(struct app *app);
/* Leaves the current session for this one. */
void follow_join(struct app *app, json_object *session);
/* For a session that we have just made, which has no history. */
void follow_new(struct app *app, json_object *session);
/* The daemon is about to be needed, so a lost link should not wait long for its next try. */
void follow_hurry(struct app *app);
