/* Reading a child's pipe on the default loop. */
#pragma once

#include <stddef.h>

struct tap;

/* `bytes` last until it returns. It may close the tap, but not drain any. */
typedef void tap_fn(void *data, const char *bytes, size_t size);

/* NULL if `take_fd` is -1 or cannot be polled. The other calls take NULL as an empty pipe. */
struct tap *tap_start(int take_fd, tap_fn *on_bytes, void *data);
/* Reads only as far as the pipe is filled, so whoever still holds it cannot hang the caller. */
void tap_drain(struct tap *t);
/* No callback follows. */
void tap_close(struct tap *t);
