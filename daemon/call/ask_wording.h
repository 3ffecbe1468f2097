/* What a permission request says to a person. Clients only lay it out. */
#pragma once

#include "common/json.h"
#include "daemon/permission/gate.h"

/* The call that an ask is about. */
struct ask_subject {
	const char *call_id, *tool, *title;
	json_object *preview; /* the tool's, masked; NULL if it has none */
};

/* Adds `question` and `fields` to a request, as openapi.json describes them. `cause` is the concern
 * that best explains the ask. */
void ask_add_wording(json_object *request, const struct ask *ask, const struct concern *cause,
		     const struct ask_subject *subject);
