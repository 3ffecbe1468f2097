/* What a provider's error means, and what to do about it. */
#pragma once

#include "daemon/provider/model.h"

struct failure {
	struct err err;
	bool passing;		/* the same request may succeed later */
	int64_t retry_after_ms; /* the wait that the server asks for, or -1 */
	unsigned quirk;		/* a way to put the request that may succeed */
};

/* The `error` member of an event or a body, if it says anything. */
json_object *failure_in(json_object *root);
/* From the body of an answer with this status, or with 200 from an event of its stream. The
 * message is the provider's own, without credentials. */
void failure_read(struct failure *f, const struct model *m, int status, const char *body);
/* The wait that the headers retry-after-ms and Retry-After ask for, or -1. Either may be NULL. */
int64_t failure_retry_after(const char *milliseconds, const char *seconds_or_date);
