/* What the session routes share in reading a request and answering it. */
#pragma once

#include "daemon/authority/authority.h"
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
/* An optional boolean. A mistyped one is refused, so that a dry run cannot pass for a real one. */
bool member_flag(json_object *object, const char *key, bool *out, struct err *e);

/* The circumstances for new work in the request's session, which must not be archived. */
bool request_work(struct request *r, struct invocation **out, struct err *e);
/* From the body's `asks`: wait (the default), refuse, auto or watched. */
bool request_asker(struct request *r, struct asker *out, struct err *e);

/* Answers r, now or later, with an authority that it borrows. It returns as a route_fn does. */
typedef bool authorized_fn(struct request *r, struct authority *a, struct err *e);
/* Loads an authority for r, and then passes r on to `next`, or answers it with the failure. Under a
 * session, that session gives the directory and the default agent. Elsewhere `directory` is as for
 * request_invocation. Returns as a route_fn does. */
bool request_load_authority(struct request *r, const char *directory, struct authority_request what,
			    authorized_fn *next, struct err *e);

/* Answers with the failure, or else with take_data, which for NULL is a 204. `request` is a struct
 * request, and is untyped so that this can serve as a callback. */
void request_answer(void *request, json_object *take_data, const struct err *failure);
/* Answers with take_data, once all that is committed is on the disk. Returns true. */
bool request_reply_synced(struct request *r, json_object *take_data);
