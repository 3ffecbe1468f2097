/* The record of every call. Functions without an err belong inside a transaction. */
#pragma once

#include "common/buf.h"
#include "common/json.h"
#include "daemon/store/page.h"

/* Stores what is known of a call before it runs, as a new row if `row` is 0. Returns the row. */
int64_t audit_record(int64_t row, const char *session, json_object *record);
/* Closes it with {status, ...}. */
void audit_close(int64_t row, json_object *outcome);
/* Closes the session's open calls as uncertain, and tells of each with call.finished. */
void audit_close_open(const char *session);
/* Each entry is a record with its outcome's members added; an open call's status is "open". */
bool audit_page(const char *session, const struct page *p, struct buf *out, struct err *e);
