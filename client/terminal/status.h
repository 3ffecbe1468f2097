/* The status line. */
#pragma once

#include "client/terminal/app.h"

/* Appends styled text: agent, model, sandbox, context and cost. */
void status_add(struct buf *out, const struct app *app);
void status_add_sandbox(struct buf *out, json_object *sandbox);
