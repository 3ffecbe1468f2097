/* One request to a model, and the reading of its stream. */
#pragma once

#include "daemon/provider/encoder.h"
#include "daemon/provider/failure.h"

struct attempt;

struct attempt_ops {
	void (*on_text)(void *data, const char *text, size_t size, bool reasoning);
	/* Once, and last: a message that the callee owns, or NULL and the failure. */
	void (*on_done)(void *data, json_object *take_message, const struct failure *f);
};

/* Sends the encoder's request, which must not change until attempt_close. If patience_ms is not 0,
 * the reply must begin within it. No callback fires before this returns. */
struct attempt *attempt_start(struct encoder *request, int64_t patience_ms,
			      const struct attempt_ops *ops, void *data);
/* Ends every attempt, finished or not. Allowed inside a callback. Accepts NULL. */
void attempt_close(struct attempt *a);
