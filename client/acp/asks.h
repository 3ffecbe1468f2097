/* Putting permission requests and questions to the editor's user. */
#pragma once

#include "client/acp/session.h"
#include "client/stdio/relay.h"

void asks_permission(struct session *s, struct relay *r, const struct session_event *asked);
/* An editor that has no forms is not asked, and the model is told to take a safe default. */
void asks_question(struct session *s, struct relay *r, json_object *request);
