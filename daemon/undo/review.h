/* Showing what a session's turns changed. */
#pragma once

#include "common/json.h"

/* Fires once, never at once, with a result that the callee owns, or with NULL and the reason. */
typedef void review_cb(void *data, json_object *take_result, const struct err *failure);

/* A page, {data, next}, of {path, status, diff, binary}: the net changes of the turns that are not
 * undone, or of only the latest. The first page's cursor is "". */
void review_start(const char *session, const char *directory, bool latest_only, const char *cursor,
		  int64_t rows, review_cb *done, void *data);

/* An empty page, for a task to fill; and the end of that task. No ledger is no failure. */
json_object *review_new_page(void);
void review_deliver(json_object *take_page, const struct err *failure, review_cb *done, void *data);
