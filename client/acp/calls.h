/* Tool calls as an editor is shown them. */
#pragma once

#include "client/acp/session.h"
#include "client/event.h"

/* A new ToolCall. */
json_object *calls_describe(const struct call_facts *c);
/* Adds a content block to a ToolCall. */
void calls_add_block(json_object *call, json_object *take_block);
/* Adds the hunks of a diff, which may be NULL, and their locations. */
void calls_add_hunks(const struct session *s, json_object *call, json_object *hunks);

/* Announces the call that a part of an assistant message makes. */
void calls_announce(struct session *s, json_object *part);
void calls_show_status(struct session *s, const char *id, const char *status);
/* Ends a call with its result. `facts` are those of its EVENT_CALL_FINISHED, if it had one. */
void calls_finish(struct session *s, const struct session_event *result, struct call_facts facts);
