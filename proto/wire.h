/* The values inside a frame: little-endian integers and length-prefixed byte strings. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

void wire_put_u32(struct buf *out, uint32_t n);
void wire_put_u64(struct buf *out, uint64_t n);
/* NULL travels as NULL. */
void wire_put_str(struct buf *out, const char *s);
void wire_put_strv(struct buf *out, const struct strv *v);

/* A read past the end, or a string with a NUL, sets `bad`, and all later reads give 0 or NULL. */
struct wire {
	const char *at;
	size_t left;
	bool bad;
};

uint32_t wire_get_u32(struct wire *w);
/* A u32 that is 0 or 1. */
bool wire_get_flag(struct wire *w);
uint64_t wire_get_u64(struct wire *w);
/* The caller frees the result. */
char *wire_get_str(struct wire *w);
void wire_get_strv(struct wire *w, struct strv *out);
/* Whether everything was read, and read well. */
bool wire_done(const struct wire *w);
