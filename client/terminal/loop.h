/* The interactive client's main loop. */
#pragma once

#include "client/terminal/app.h"

/* Joins `session`, unless that is NULL, and returns when the user leaves or the terminal is gone.
 */
void loop_run(struct app *app, json_object *session);
