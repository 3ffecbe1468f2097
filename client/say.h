/* The client's own output: results on stdout, remarks on stderr. All of it blocks. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* "zuno: " and a line on stderr, with control characters spelled out. */
PRINTF(1) void say(const char *fmt, ...);
/* Appends formatted text that stays on its line and cannot steer a terminal. */
PRINTF(2) void add_visible(struct buf *out, const char *fmt, ...);
/* The same, and a newline. */
PRINTF(2) void add_line(struct buf *out, const char *fmt, ...);
/* Appends each line of text, made visible, after a margin, so that none can pass for Zuno's own. */
void add_block(struct buf *out, const char *margin, const char *text);
/* Appends a time, in milliseconds since the epoch, as the local date and time. */
void add_time(struct buf *out, int64_t ms);
/* Appends value as valid UTF-8 with no raw control character, on one line or indented. */
void add_json(struct buf *out, json_object *value, bool indented);

/* Each writes text to stdout as it is. */
bool print_buf(const struct buf *text, struct err *e);
bool print_str(const char *text, struct err *e);
/* Indented, with a last newline. */
bool print_json(json_object *value, struct err *e);
