/* Identifiers and the wall clock. */
#pragma once

#include "common/scope.h"

struct id {
	char text[32];
};

/* A prefix of up to four letters, `_`, and 26 hex digits that sort by time of making. */
struct id id_new(const char *prefix);
/* A copy of text, cut to fit; empty for NULL. */
struct id id_from(const char *text);
/* Milliseconds since the epoch. */
int64_t now_ms(void);
