/* The broker's answers as bytes. */
#include "proto/broker.h"

#include "proto/wire.h"

void outcome_encode(const struct outcome *o, struct buf *out)
{
	wire_put_u32(out, o->kind);
	wire_put_u32(out, o->code);
	wire_put_str(out, o->reason);
}

bool outcome_decode(const char *data, size_t size, struct outcome *out)
{
	struct wire w = { .at = data, .left = size };
	uint32_t kind = wire_get_u32(&w);
	out->kind = kind <= OUTCOME_LOST ? kind : OUTCOME_LOST;
	out->code = wire_get_u32(&w);
	out->reason = wire_get_str(&w);
	return wire_done(&w) && kind <= OUTCOME_LOST;
}

void drop_outcome(struct outcome *o)
{
	free(TAKE(o->reason, NULL));
}

void probe_encode(const struct probe *p, struct buf *out)
{
	wire_put_u32(out, p->status);
	wire_put_str(out, p->error);
	wire_put_strv(out, &p->remedies);
	wire_put_strv(out, &p->capabilities);
	wire_put_strv(out, &p->checks);
	wire_put_str(out, p->launcher.path);
	wire_put_u32(out, p->launcher.uid);
	wire_put_u32(out, p->launcher.gid);
	wire_put_u32(out, p->launcher.mode);
	wire_put_u64(out, p->launcher.device);
	wire_put_u64(out, p->launcher.inode);
	wire_put_u32(out, p->launcher.file_capabilities);
}

bool probe_decode(const char *data, size_t size, struct probe *out)
{
	struct wire w = { .at = data, .left = size };
	uint32_t status = wire_get_u32(&w);
	*out = (struct probe){ .status = status <= PROBE_INTERNAL ? status : PROBE_INTERNAL };
	out->error = wire_get_str(&w);
	wire_get_strv(&w, &out->remedies);
	wire_get_strv(&w, &out->capabilities);
	wire_get_strv(&w, &out->checks);
	out->launcher.path = wire_get_str(&w);
	out->launcher.uid = wire_get_u32(&w);
	out->launcher.gid = wire_get_u32(&w);
	out->launcher.mode = wire_get_u32(&w);
	out->launcher.device = wire_get_u64(&w);
	out->launcher.inode = wire_get_u64(&w);
	out->launcher.file_capabilities = wire_get_flag(&w);
	return wire_done(&w) && status <= PROBE_INTERNAL && out->checks.count % 3 == 0;
}

void drop_probe(struct probe *p)
{
	free(p->error);
	drop_strv(&p->remedies);
	drop_strv(&p->capabilities);
	drop_strv(&p->checks);
	free(p->launcher.path);
	*p = (struct probe){ 0 };
}
