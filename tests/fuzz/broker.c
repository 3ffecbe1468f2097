/* What the broker reads: frames, and a PreparedCommand as far as bubblewrap's command line. Nothing
 * is mounted or run. An input is a policy, as lines such as `w/path`, then damage to the frame
 * that holds it, then more of the stream. */
#include "tests/fuzz/fuzz.h"

#include "broker/linux/arguments.h"
#include "common/file.h"
#include "common/path.h"
#include "proto/broker.h"
#include "proto/channel.h"
#include "proto/wire.h"

#include <sys/socket.h>
#include <uv.h>

static const struct list {
	char letter;
	enum role role;
	size_t offset;
} lists[] = {
	{ 'w', ROLE_WRITABLE, offsetof(struct sandbox_policy, writable) },
	{ 'p', ROLE_PROTECTED, offsetof(struct sandbox_policy, protected) },
	{ 'h', ROLE_HIDDEN, offsetof(struct sandbox_policy, hidden) },
	{ 'x', ROLE_EXPOSED, offsetof(struct sandbox_policy, exposed) },
	{ 'a', ROLE_ALIAS, offsetof(struct sandbox_policy, aliases) },
	{ 'c', ROLE_CACHE, offsetof(struct sandbox_policy, caches) },
};

static struct strv *paths_of(const struct sandbox_policy *p, const struct list *l)
{
	return (struct strv *)((const char *)p + l->offset);
}

static void add_place(struct places *all, const char *path, enum role role, const char *source)
{
	*PUSH(all->items, all->count) =
		(struct place){ xstrdup(path), role, .directory = true, .source = xstrdup(source) };
}

/* As the survey of a disk where each path is a directory. */
static void plan_for(const struct sandbox_policy *p, struct plan *out)
{
	AUTO(places) struct places all = { 0 };
	add_place(&all, p->workspace ?: "/w", ROLE_WORKSPACE, NULL);
	add_place(&all, "/tmp", ROLE_TEMPORARY, p->tmp);
	for (const struct list *l = lists; l < lists + COUNT(lists); l++)
		STRV_EACH (path, paths_of(p, l))
			add_place(&all, path, l->role,
				  l->role & (ROLE_ALIAS | ROLE_CACHE) ? "/own" : NULL);
	plan_make(&all, out);
}

/* The last mount that covers a path is the one that a command sees. */
static const struct mount *seen_at(const struct plan *plan, const char *path)
{
	const struct mount *m = plan->mounts + plan->count - 1;
	while (!path_within(path, m->target))
		m--;
	return m;
}

static void the_plan_keeps_the_policy(const struct sandbox_policy *p)
{
	AUTO(setup) struct setup s = { 0 };
	AUTO(strv) struct strv argv = { 0 }, texts = { 0 };
	plan_for(p, &s.plan);
	arguments_add(&s, (struct build_mode){ .as_root = true }, &argv, &texts);
	arguments_add(&s, (struct build_mode){ .assembled = true }, &argv, &texts);
	/* The survey refuses to hide the root. */
	STRV_EACH (path, &p->hidden)
		REQUIRE(str_eq(path, "/") || seen_at(&s.plan, path)->kind > MOUNT_WRITABLE, "%s",
			path);
	STRV_EACH (path, &p->protected)
		REQUIRE(seen_at(&s.plan, path)->kind != MOUNT_WRITABLE, "%s", path);
	for (const struct mount *m = s.plan.mounts + 1; m < s.plan.mounts + s.plan.count; m++) {
		AUTO(mem) char *above = path_parent(m->target);
		const struct mount *around = seen_at(&s.plan, above);
		const struct mount *seen = seen_at(&s.plan, m->target);
		/* A link is a file in its directory, which a pin shows again. */
		REQUIRE(seen == m || (m->kind == MOUNT_LINK && seen->pin), "%s is covered",
			m->target);
		REQUIRE(m->kind == MOUNT_LINK || !mount_persists(around->kind) ||
				str_eq(around->target, above),
			"%s can be moved", m->target);
		REQUIRE(m->kind != MOUNT_WRITABLE || strv_has(&p->writable, m->target) ||
				around->kind == MOUNT_WRITABLE,
			"%s is writable", m->target);
	}
}

static void a_command_has_one_encoding(struct slice payload)
{
	AUTO(command) struct prepared_command c = { 0 };
	AUTO(buf) struct buf again = { 0 };
	struct err e = { 0 };
	if (!command_decode(payload.data, payload.size, &c, &e)) {
		require_reason(&e);
		return;
	}
	command_encode(&c, &again);
	require_same(slice_of_buf(&again), payload);
	the_plan_keeps_the_policy(&c.policy);
}

static void answers_have_one_encoding(struct slice payload)
{
	AUTO(outcome) struct outcome outcome = { 0 };
	AUTO(probe) struct probe probe = { 0 };
	AUTO(buf) struct buf again = { 0 };
	if (outcome_decode(payload.data, payload.size, &outcome))
		outcome_encode(&outcome, &again);
	else if (probe_decode(payload.data, payload.size, &probe))
		probe_encode(&probe, &again);
	else
		return;
	require_same(slice_of_buf(&again), payload);
}

static void add_frame(struct buf *stream, const struct frame *f)
{
	const uint32_t header[] = { f->size, f->type, f->id, f->fd_count };
	for (size_t i = 0; i < COUNT(header); i++)
		wire_put_u32(stream, header[i]);
	buf_add(stream, f->data, f->size);
}

static struct buf stream_for(struct slice policy)
{
	AUTO(lines) struct lines lines = lines_split(policy);
	AUTO(command) struct prepared_command c = { .directory = xstrdup("/") };
	AUTO(buf) struct buf payload = { 0 };
	struct buf stream = { 0 };
	strv_add(&c.argv, "true");
	c.policy.tmp = xstrdup(fuzz_random(2) ? "/own" : NULL);
	for (size_t i = 0; i < lines.count; i++) {
		AUTO(mem) char *line = fuzz_string(line_content(lines.items[i]));
		for (const struct list *l = lists; l < lists + COUNT(lists); l++)
			if (*line == l->letter)
				strv_add(paths_of(&c.policy, l), line + 1);
	}
	command_encode(&c, &payload);
	add_frame(&stream,
		  &(struct frame){ BROKER_RUN, 1, payload.data, payload.size, .fd_count = 0 });
	return stream;
}

struct reading {
	struct channel *channel;
	struct buf frames;
};

static void on_frame(void *data, struct frame *f)
{
	add_frame(&((struct reading *)data)->frames, f);
	a_command_has_one_encoding((struct slice){ f->data, f->size });
	answers_have_one_encoding((struct slice){ f->data, f->size });
}

static void on_end(void *data, UNUSED const char *problem)
{
	channel_close(TAKE(((struct reading *)data)->channel, NULL));
}

static struct buf read_on_the_loop(struct slice left)
{
	static const struct channel_ops ops = { .on_frame = on_frame, .on_end = on_end };
	struct reading r = { 0 };
	int ends[2];
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	r.channel = channel_start(ends[0], &ops, &r);
	while (left.size && r.channel) {
		struct slice piece = fuzz_piece(&left);
		REQUIRE(file_write_all(ends[1], piece.data, piece.size));
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	}
	close(ends[1]);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	return r.frames;
}

static struct buf read_blocking(struct slice stream)
{
	AUTO(buf) struct buf storage = { 0 };
	struct buf frames = { 0 };
	int ends[2];
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
	REQUIRE(file_write_all(ends[1], stream.data, stream.size));
	close(ends[1]);
	for (struct frame f; frame_receive(ends[0], &f, &storage);)
		add_frame(&frames, &f);
	close(ends[0]);
	return frames;
}

void fuzz_one(struct slice input)
{
	AUTO(buf) struct buf stream = stream_for(fuzz_part(&input));
	struct slice damage = fuzz_part(&input);
	for (size_t i = 0, at = 0; i + 1 < damage.size; i += 2) {
		at = (at + (unsigned char)damage.data[i]) % stream.size;
		stream.data[at] = damage.data[i + 1];
	}
	buf_add(&stream, input.data, input.size);
	require_same_bufs(read_on_the_loop(slice_of_buf(&stream)),
			  read_blocking(slice_of_buf(&stream)));
	answers_have_one_encoding(input);
}
