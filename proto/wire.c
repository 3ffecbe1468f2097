/* The values inside a frame. */
#include "proto/wire.h"

#include "common/mem.h"

#include <endian.h>

#define ABSENT UINT32_MAX

void wire_put_u32(struct buf *out, uint32_t n)
{
	buf_add(out, &(uint32_t){ htole32(n) }, sizeof(n));
}

void wire_put_u64(struct buf *out, uint64_t n)
{
	wire_put_u32(out, (uint32_t)n);
	wire_put_u32(out, n >> 32);
}

void wire_put_str(struct buf *out, const char *s)
{
	wire_put_u32(out, s ? strlen(s) : ABSENT);
	buf_add_str(out, s ? s : "");
}

void wire_put_strv(struct buf *out, const struct strv *v)
{
	wire_put_u32(out, v->count);
	STRV_EACH (item, v)
		wire_put_str(out, item);
}

static const char *advance(struct wire *w, size_t size)
{
	if ((w->bad |= size > w->left))
		return NULL;
	w->left -= size;
	return (w->at += size) - size;
}

uint32_t wire_get_u32(struct wire *w)
{
	uint32_t n = 0;
	const char *bytes = advance(w, sizeof(n));
	if (bytes)
		memcpy(&n, bytes, sizeof(n));
	return le32toh(n);
}

bool wire_get_flag(struct wire *w)
{
	uint32_t flag = wire_get_u32(w);
	w->bad |= flag > 1;
	return flag;
}

uint64_t wire_get_u64(struct wire *w)
{
	uint64_t low = wire_get_u32(w);
	return low | (uint64_t)wire_get_u32(w) << 32;
}

char *wire_get_str(struct wire *w)
{
	uint32_t size = wire_get_u32(w);
	const char *bytes = size == ABSENT ? NULL : advance(w, size);
	if (!bytes || (w->bad = memchr(bytes, 0, size)))
		return NULL;
	return xstrndup(bytes, size);
}

void wire_get_strv(struct wire *w, struct strv *out)
{
	for (uint32_t count = wire_get_u32(w); count && !w->bad; count--) {
		char *item = wire_get_str(w);
		if (item)
			strv_push(out, item);
		else
			w->bad = true;
	}
}

bool wire_done(const struct wire *w)
{
	return !w->bad && !w->left;
}
