/* The rows that show a call: its line, its output, its diff and its list of steps. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* call is {tool, title}, and when it has ended {status, exit?, diff?} too. sign is styled text. */
void block_add_call(struct buf *out, const char *sign, json_object *call, size_t width);
/* The last `count` lines, one row each; with SIZE_MAX, all of it, wrapped. */
void block_add_output(struct buf *out, const char *output, size_t count, size_t width);
/* A unified diff, cut short after `count` lines. No line loses a character, but for the CR of a
 * diff that is CRLF throughout. */
void block_add_diff(struct buf *out, const char *diff, size_t count, size_t width);
/* The diff less its file header, if it is of one file, whose name is shown already. Borrowed. */
const char *block_diff_body(const char *diff);
void block_add_todos(struct buf *out, json_object *todos, size_t width);
