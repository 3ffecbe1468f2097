/* The rows that show a call: its line, its output, its diff and its list of steps. */
#pragma once

#include "client/event.h"

/* sign is styled text. */
void block_add_call(struct buf *out, const char *sign, const struct call_facts *c, size_t width);
/* The last `count` lines, one row each; with SIZE_MAX, all of it, wrapped. */
void block_add_output(struct buf *out, const char *output, size_t count, size_t width);
/* A diff, cut short after `count` lines. Its files are named if there are several, or if `named`.
 * No line loses a character, but for the CR of a diff that is CRLF throughout. */
void block_add_diff(struct buf *out, json_object *hunks, bool named, size_t count, size_t width);
void block_add_todos(struct buf *out, json_object *todos, size_t width);
