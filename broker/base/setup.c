/* An init's instructions as bytes. */
#include "broker/base/setup.h"

#include "common/mem.h"
#include "proto/wire.h"

void setup_encode(const struct setup *s, struct buf *out)
{
	wire_put_u32(out, s->confined);
	wire_put_u32(out, s->network);
	wire_put_u32(out, s->proxy);
	wire_put_u32(out, s->isolation);
	wire_put_u64(out, s->max_processes);
	wire_put_u64(out, s->max_tmp_bytes);
	wire_put_u64(out, s->max_memory_bytes);
	wire_put_u32(out, s->plan.count);
	for (size_t i = 0; i < s->plan.count; i++) {
		const struct mount *m = &s->plan.mounts[i];
		wire_put_u32(out, m->kind);
		wire_put_str(out, m->target);
		wire_put_str(out, m->source);
		wire_put_u32(out, m->directory);
		wire_put_u32(out, m->parent);
		wire_put_u32(out, m->pin);
		wire_put_u32(out, m->unwatched);
		wire_put_u64(out, m->object.device);
		wire_put_u64(out, m->object.inode);
		wire_put_u64(out, m->layer_inode);
	}
	buf_add(out, buf_str(&s->filter), s->filter.size);
}

bool setup_decode(const char *data, size_t size, struct setup *out)
{
	struct wire w = { .at = data, .left = size };
	*out = (struct setup){ .confined = wire_get_u32(&w) };
	out->network = wire_get_u32(&w);
	out->proxy = wire_get_u32(&w);
	out->isolation = wire_get_u32(&w);
	out->max_processes = wire_get_u64(&w);
	out->max_tmp_bytes = wire_get_u64(&w);
	out->max_memory_bytes = wire_get_u64(&w);
	for (uint32_t count = wire_get_u32(&w); count && !w.bad; count--) {
		struct mount *m = PUSH(out->plan.mounts, out->plan.count);
		m->kind = wire_get_u32(&w);
		m->target = wire_get_str(&w);
		m->source = wire_get_str(&w);
		m->directory = wire_get_u32(&w);
		m->parent = wire_get_u32(&w);
		m->pin = wire_get_u32(&w);
		m->unwatched = wire_get_u32(&w);
		m->object.device = wire_get_u64(&w);
		m->object.inode = wire_get_u64(&w);
		m->layer_inode = wire_get_u64(&w);
	}
	buf_add(&out->filter, w.at, w.left);
	return !w.bad;
}

void drop_setup(struct setup *s)
{
	drop_plan(&s->plan);
	drop_buf(&s->filter);
}
