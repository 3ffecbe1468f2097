/* Putting the session's permission requests and questions to the user, one at a time. */
#pragma once

#include "client/terminal/app.h"

/* Replaces the pending questions, or else the pending permission requests. */
void asks_load(struct app *app, json_object *pending, bool questions);
/* Takes any live event. */
void asks_event(struct app *app, const struct session_event *ev);
void asks_clear(struct app *app);
