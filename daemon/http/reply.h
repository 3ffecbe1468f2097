/* Writing answers. Internal to daemon/http; handlers use request.h. */
#pragma once

#include "daemon/http/message.h"

struct connection;

/* Appends the status line and the headers that every answer has, without the empty line. */
void reply_begin(struct buf *out, int status);
/* Answers with the connection's refusal. */
void reply_refusal(struct connection *c);
/* Answers on a socket that will get no connection, as far as that does not block. */
void reply_turn_away(int fd, const struct refusal *r);
