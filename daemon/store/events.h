/* The event log, which is all that clients see of a change. An event is the JSON text
 * {type, sessionID, time, data}, and its cursor is a number that only grows. */
#pragma once

#include "common/buf.h"
#include "common/json.h"
#include "daemon/store/page.h"

#include <sys/queue.h>

/* Borrowed for the length of a callback. A preview's cursor is 0. */
struct event {
	int64_t cursor;
	const char *session, *type, *text;
	size_t size;
};

/* Inside a transaction, with the change that it tells of. Returns the event's cursor. */
int64_t event_append(const char *session, const char *type, json_object *data);
/* Shows watchers text or output that is still on its way into the log. Not stored. Outside
 * transactions only, because a watcher first reads what came before it. */
void event_preview(const char *session, const char *type, json_object *data);

/* The cursor of the latest event; 0 if there is none. */
int64_t event_head(void);
/* The cursor after which a session has `count` events; 0 if it has no more than that. */
int64_t event_before_last(const char *session, int64_t count);
/* Passes the events after a cursor, of one session or (NULL) all, in order, until `each` returns
 * false. `each` must not use the store. */
bool event_read(const char *session, int64_t after,
		bool (*each)(void *data, const struct event *event), void *data, struct err *e);
/* One page of the events from which a client can show a session as it happened. */
bool events_transcript_page(const char *session, const struct page *p, struct buf *out,
			    struct err *e);

struct event_watcher {
	const char *session; /* NULL for all */
	/* The log has grown. Fires inside the commit, so only note it, and read later.
	 * `routine` if by nothing but messages and calls, which no client has to act on. */
	void (*on_append)(struct event_watcher *w, bool routine);
	void (*on_preview)(struct event_watcher *w, const struct event *event);
	LIST_ENTRY(event_watcher) link;
};

/* A watcher may remove itself, and no other, inside its callback. */
void event_watch(struct event_watcher *w);
void event_unwatch(struct event_watcher *w);
/* Whether anyone watches this session in particular. */
bool event_watched(const char *session);
