/* The question on a host that cannot confine: whether to run natively. */
#pragma once

#include "client/terminal/app.h"

/* For a preflight that was refused. True if the user chose the native backend, which is then in
 * app->invocation; otherwise e is the refusal. Blocks, with the terminal as it was found. */
bool offer_native(struct app *app, json_object *preflight, struct err *e);
