/* A session's history, and the inbox in which messages wait for their place in it. The format is
 * that of daemon/provider/provider.h. Functions that return nothing belong inside a transaction. */
#pragma once

#include "common/buf.h"
#include "common/json.h"
#include "daemon/store/page.h"

/* A message of one text part, which the caller owns. */
json_object *message_new(const char *role, const char *text, size_t size);
/* One in the user's role that is Zuno's own word, and so marked `synthetic`. */
json_object *message_new_note(const char *text);
/* Appends the message's text parts. */
void message_text(json_object *message, struct buf *out);

/* Gives the message an id if it has none, and returns its cursor. */
int64_t messages_append(const char *session, json_object *message);
/* The message after, or before, *cursor, which moves to it; NULL if there is none. */
bool messages_next(const char *session, int64_t *cursor, json_object **out, struct err *e);
bool messages_previous(const char *session, int64_t *cursor, json_object **out, struct err *e);
bool messages_page(const char *session, const struct page *p, struct buf *out, struct err *e);
/* The cursor of the first message that the model sees; 0 if it sees them all. */
int64_t messages_start(const char *session);
void messages_set_start(const char *session, int64_t cursor);
/* The data of the latest event of a type, which the caller owns; NULL if there is none. */
json_object *messages_last_event(const char *session, const char *type);

void inbox_add(const char *session, const char *id, json_object *message);
/* Moves one message into the history; with a NULL id, all of them. */
void inbox_deliver(const char *session, const char *id);
void inbox_remove(const char *session, const char *id);
