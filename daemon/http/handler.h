/* What the session routes share in reading a request and answering it. */
#pragma once

#include "daemon/call/pending_request.h"
#include "daemon/http/request.h"
#include "daemon/store/page.h"

enum { NAME_MAX_BYTES = 256 };

/* From `limit`. */
bool request_rows(struct request *r, int64_t *out, struct err *e);
/* From `limit`, `cursor` and `order`. */
bool request_page(struct request *r, struct page *out, struct err *e);
/* A query parameter that must be above 0. Without it, *out is untouched. */
bool request_number(struct request *r, const char *name, int64_t *out, struct err *e);
/* Whether a query parameter is `true`. */
bool request_flag(struct request *r, const char *name);
/* An optional string of an object, at most `max` bytes long. *out is borrowed, or NULL. */
bool member_string(json_object *object, const char *key, size_t max, const char **out,
		   struct err *e);

/* The circumstances for new work in the request's session, which must not be archived. */
bool request_work(struct request *r, struct invocation **out, struct err *e);
/* From the body's `asks`: wait (the default), refuse, auto or watched. */
bool request_asker(struct request *r, struct asker *out, struct err *e);

/* An answer that comes later. `request` is NULL once the client has left. */
struct deferred {
	struct request *request;
};

/* The caller frees the result, with deferred_end. */
struct deferred *deferred_start(struct request *r);
/* Answers with the failure, or else with take_data, which for NULL is a 204. */
void deferred_end(struct deferred *d, json_object *take_data, const struct err *failure);
/* The same, once all that is committed is on the disk. Returns true. */
bool request_reply_synced(struct request *r, json_object *take_data);
