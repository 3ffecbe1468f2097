/* Putting a permission request to the person at a terminal. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* Appends what is asked, why, what "always" would cover, and the choices, safe for a terminal. */
void ask_describe(struct buf *out, json_object *request);
/* The API's reply for a typed line, or NULL if it is no answer to this request. */
const char *ask_reply_for(json_object *request, const char *line);
