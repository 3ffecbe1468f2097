/* Putting a permission request to the person at a terminal. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

bool ask_offers_always(json_object *request);
/* Appends the patterns asked about, why, and what "always" would cover, safe for a terminal. */
void ask_add_grounds(struct buf *out, json_object *request);
/* The same, after the call itself. */
void ask_explain(struct buf *out, json_object *request);
/* The same, and the choices to type. */
void ask_describe(struct buf *out, json_object *request);
/* The API's reply for a typed line, or NULL if it is no answer to this request. */
const char *ask_reply_for(json_object *request, const char *line);
