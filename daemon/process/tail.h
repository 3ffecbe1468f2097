/* The end of what a child writes to a pipe, such as its stderr. */
#pragma once

#include "common/scope.h"

struct tail;

/* Keeps the last `size` bytes. */
struct tail *tail_new(size_t size);
/* At most once. Reads on the default loop. */
void tail_attach(struct tail *t, int take_fd);
void tail_add_line(struct tail *t, const char *line);
/* What is kept by now, trimmed and safe to show. The caller frees it. */
char *tail_text(struct tail *t);
void tail_close(struct tail *t);
