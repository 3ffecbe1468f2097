/* Calls to the daemon's API, blocking or on the default loop, over kept-alive connections. */
#pragma once

#include "client/http.h"
#include "common/json.h"
#include "common/net/transfer.h"

/* A daemon, and the way to it. It must outlive its calls. */
struct api {
	/* Gives a connected socket, or -1. Blocks. */
	int (*connect)(const struct api *api, struct err *e);
	/* For a daemon on TCP, these two stand in place of `connect`. They are pointers so that
	 * only the program which sets them needs libcurl. */
	struct transfer *(*start_transfer)(const struct api *api, const char *method,
					   const char *path, json_object *body,
					   const struct transfer_ops *ops, void *data);
	void (*close_transfer)(struct transfer *t);
	void *data;
	struct buf headers; /* whole lines, for every request */
	struct http *idle;
};

/* This user's daemon, which the first call starts if need be. */
struct api api_local(void);
/* The same for a client that has commands run. An idle daemon with tighter limits makes way. */
struct api api_for_commands(void);
/* Like api_local, but where none runs a call fails with ERR_NOT_FOUND. */
struct api api_running(void);
void drop_api(struct api *api);

/* Appends text as one segment of a path. */
void api_add_escaped(struct buf *out, const char *text);
/* Appends `?name=value` or `&name=value` to a path, escaped. A NULL value adds nothing. */
void api_add_query(struct buf *path, const char *name, const char *value);
/* /api/session/ID, escaped, followed by `route`. The caller frees it. */
char *api_session_path(const char *id, const char *route);

/* These block, and for a daemon on TCP they run the default loop meanwhile. body may be NULL. A
 * refusal by the daemon becomes e. */
/* The caller owns *reply, the whole body. */
bool api_fetch(struct api *api, const char *method, const char *path, json_object *body,
	       json_object **reply, struct err *e);
/* The caller owns *data, the reply's `data`. data may be NULL. */
bool api_call(struct api *api, const char *method, const char *path, json_object *body,
	      json_object **data, struct err *e);
/* The same for a route of the session `id`. */
bool api_session_call(struct api *api, const char *id, const char *method, const char *route,
		      json_object *body, json_object **data, struct err *e);
/* Visits the items of a paged route in order, up to `limit` of them, or until a visit fails. */
typedef bool api_visit_fn(void *data, json_object *item, struct err *e);
bool api_each(struct api *api, const char *path, size_t limit, api_visit_fn *visit, void *data,
	      struct err *e);
/* A socket that speaks `protocol` from here on, or -1. */
int api_upgrade(struct api *api, const char *path, const char *protocol, struct err *e);

/* A call on the default loop. Only connecting and sending block. */
struct api_request;

struct api_ops {
	/* Makes this a call for an event stream. Both arguments are borrowed; the cursor is that of
	 * the latest stored event. */
	void (*on_event)(void *data, json_object *event, const char *cursor);
	/* Once, and last, unless the request is closed first; the owner must then close it. e is
	 * NULL on success, and `reply` is the whole body, borrowed, or NULL if there was none. */
	void (*on_done)(void *data, json_object *reply, const struct err *e);
};

/* No callback fires before this returns: even a failure to connect comes to on_done. */
struct api_request *api_start(struct api *api, const char *method, const char *path,
			      json_object *body, const struct api_ops *ops, void *data);
/* The loop's time when bytes last came, a stream's heartbeat included; at first, the start. */
uint64_t api_heard_ms(const struct api_request *r);
/* Allowed inside a callback. No callback follows. */
void api_close(struct api_request *r);
