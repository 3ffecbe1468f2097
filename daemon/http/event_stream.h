/* Server-sent events. A stream is a cursor into the event log, so a slow reader costs no queue. */
#pragma once

#include "common/scope.h"

struct event_stream;

/* For request_stream_events: from the present, announced by a `server.connected` event. */
enum { STREAM_FROM_NOW = -1 };
/* That event's id is this and a cursor, so that it is not the id of a stored event. */
#define STREAM_START_ID "after-"

/* Whether the log may hold events that the connection has not been given. */
bool event_stream_is_behind(const struct event_stream *s);
/* Gives the connection a bounded portion of them, if it has room. May end the stream. */
void event_stream_catch_up(struct event_stream *s);
/* For a connection that is closing. */
void event_stream_free(struct event_stream *s);
