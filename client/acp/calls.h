/* Tool calls as an editor is shown them. */
#pragma once

#include "client/acp/session.h"

/* A new ToolCall, from the `callID`, `tool` and `title` of an event. */
json_object *calls_describe(json_object *event);
/* Adds a content block to a ToolCall. */
void calls_add_block(json_object *call, json_object *take_block);
/* Adds the hunks of a unified diff, which may be NULL, and their locations. */
void calls_add_diff(const struct session *s, json_object *call, const char *diff);

/* Announces the call that a part of an assistant message makes. */
void calls_announce(struct session *s, json_object *part);
void calls_show_status(struct session *s, const char *id, const char *status);
/* Ends a call with its tool message. `facts` is its call.finished event, or NULL. */
void calls_finish(struct session *s, json_object *message, json_object *facts);
