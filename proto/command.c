/* The PreparedCommand and its policy as bytes. */
#include "proto/command.h"

#include "common/path.h"
#include "proto/wire.h"

#include <limits.h>

enum { STDIO_ALL = 2 * STDIO_PTY_ERR - 1 };
/* Sent with the mode, to say that the policy ends with a list of stand-ins. */
enum { WITH_STAND_INS = 1 << 16 };

/* The policy's lists of paths, in the order in which they travel. */
static const struct path_list {
	const char *name;
	size_t offset;
} path_lists[] = {
	{ "writable", offsetof(struct sandbox_policy, writable) },
	{ "protected", offsetof(struct sandbox_policy, protected) },
	{ "link", offsetof(struct sandbox_policy, links) },
	{ "hidden", offsetof(struct sandbox_policy, hidden) },
	{ "unwatched", offsetof(struct sandbox_policy, unwatched) },
	{ "exposed", offsetof(struct sandbox_policy, exposed) },
	{ "alias", offsetof(struct sandbox_policy, aliases) },
	{ "cache", offsetof(struct sandbox_policy, caches) },
};

static struct strv *list_of(const struct sandbox_policy *p, size_t index)
{
	return (struct strv *)((const char *)p + path_lists[index].offset);
}

void policy_encode(const struct sandbox_policy *p, struct buf *out)
{
	wire_put_u32(out, COMMAND_VERSION);
	wire_put_u32(out, p->mode | (p->stand_ins.count ? WITH_STAND_INS : 0));
	wire_put_u32(out, p->network);
	wire_put_u32(out, p->loopback);
	wire_put_strv(out, &p->allowed_domains);
	wire_put_str(out, p->session);
	wire_put_str(out, p->workspace);
	wire_put_str(out, p->tmp);
	wire_put_str(out, p->cache_store);
	for (size_t i = 0; i < COUNT(path_lists); i++)
		wire_put_strv(out, list_of(p, i));
	wire_put_u64(out, p->max_processes);
	wire_put_u64(out, p->max_tmp_bytes);
	wire_put_u64(out, p->max_memory_bytes);
	if (p->stand_ins.count)
		wire_put_strv(out, &p->stand_ins);
}

static bool get_policy(struct wire *w, struct sandbox_policy *p, struct err *e)
{
	uint32_t version = wire_get_u32(w);
	if (!w->bad && version != COMMAND_VERSION)
		return fail(e, ERR_INVALID, 0,
			    "the command is of version %u, and this broker reads version %d; "
			    "restart zunod and zuno-broker from one installation",
			    version, COMMAND_VERSION);
	uint32_t marked = wire_get_u32(w), mode = marked & ~WITH_STAND_INS;
	w->bad |= mode > SANDBOX_FULL_ACCESS;
	p->mode = w->bad ? SANDBOX_READ_ONLY : mode;
	p->network = wire_get_flag(w);
	p->loopback = wire_get_flag(w);
	wire_get_strv(w, &p->allowed_domains);
	p->session = wire_get_str(w);
	p->workspace = wire_get_str(w);
	p->tmp = wire_get_str(w);
	p->cache_store = wire_get_str(w);
	for (size_t i = 0; i < COUNT(path_lists); i++)
		wire_get_strv(w, list_of(p, i));
	p->max_processes = wire_get_u64(w);
	p->max_tmp_bytes = wire_get_u64(w);
	p->max_memory_bytes = wire_get_u64(w);
	if (marked & WITH_STAND_INS)
		wire_get_strv(w, &p->stand_ins);
	w->bad |= p->stand_ins.count % 2;
	return true;
}

static bool check_path(const char *name, const char *path, struct err *e)
{
	if (!path)
		return true;
	AUTO(mem) char *clean = path_clean("/", path);
	if (strlen(path) >= PATH_MAX || !str_eq(path, clean))
		return fail(e, ERR_INVALID, 0, "the %s path '%.200s' is not a clean absolute path",
			    name, path);
	return true;
}

static bool check_policy(const struct wire *w, const struct sandbox_policy *p, struct err *e)
{
	if (!wire_done(w))
		return fail(e, ERR_INVALID, 0, "the command's encoding is malformed");
	for (size_t i = 0; i < COUNT(path_lists); i++) {
		if (list_of(p, i)->count > POLICY_PATHS_MAX)
			return fail(e, ERR_TOO_LARGE, 0, "the policy has more than %d %s paths",
				    POLICY_PATHS_MAX, path_lists[i].name);
		STRV_EACH (path, list_of(p, i))
			if (!check_path(path_lists[i].name, path, e))
				return false;
	}
	for (size_t i = 0; i < p->stand_ins.count; i++)
		if (i >= 2 * STAND_INS_MAX || strlen(p->stand_ins.items[i]) > STAND_IN_BYTES_MAX)
			return fail(e, ERR_TOO_LARGE, 0,
				    "a policy may have %d stand-ins of %d bytes each",
				    STAND_INS_MAX, STAND_IN_BYTES_MAX);
	return check_path("workspace", p->workspace, e) && check_path("tmp", p->tmp, e) &&
	       check_path("cache store", p->cache_store, e);
}

bool policy_decode(const char *data, size_t size, struct sandbox_policy *out, struct err *e)
{
	struct wire w = { .at = data, .left = size };
	*out = (struct sandbox_policy){ 0 };
	return get_policy(&w, out, e) && check_policy(&w, out, e);
}

void drop_policy(struct sandbox_policy *p)
{
	drop_strv(&p->allowed_domains);
	drop_strv(&p->stand_ins);
	free(p->session);
	free(p->workspace);
	free(p->tmp);
	free(p->cache_store);
	for (size_t i = 0; i < COUNT(path_lists); i++)
		drop_strv(list_of(p, i));
	*p = (struct sandbox_policy){ 0 };
}

void command_encode(const struct prepared_command *c, struct buf *out)
{
	policy_encode(&c->policy, out);
	wire_put_u32(out, c->native);
	wire_put_strv(out, &c->argv);
	wire_put_strv(out, &c->env);
	wire_put_str(out, c->directory);
	wire_put_u32(out, c->umask);
	wire_put_u32(out, c->stdio);
	wire_put_u32(out, c->rows);
	wire_put_u32(out, c->columns);
	wire_put_u64(out, c->timeout_ms);
	if (c->limits)
		wire_put_str(out, c->limits);
}

bool command_decode(const char *data, size_t size, struct prepared_command *out, struct err *e)
{
	struct wire w = { .at = data, .left = size };
	*out = (struct prepared_command){ 0 };
	if (!get_policy(&w, &out->policy, e))
		return false;
	out->native = wire_get_flag(&w);
	wire_get_strv(&w, &out->argv);
	wire_get_strv(&w, &out->env);
	out->directory = wire_get_str(&w);
	out->umask = wire_get_u32(&w);
	out->stdio = wire_get_u32(&w);
	out->rows = wire_get_u32(&w);
	out->columns = wire_get_u32(&w);
	out->timeout_ms = wire_get_u64(&w);
	if (w.left && !(out->limits = wire_get_str(&w)))
		w.bad = true;
	w.bad |= out->umask > 0777 || out->stdio > STDIO_ALL;
	if (!check_policy(&w, &out->policy, e))
		return false;
	if (!out->argv.count)
		return fail(e, ERR_INVALID, 0, "the command names no program");
	if (!out->directory || *out->directory != '/')
		return fail(e, ERR_INVALID, 0, "the command's directory is not an absolute path");
	return true;
}

void drop_command(struct prepared_command *c)
{
	drop_policy(&c->policy);
	drop_strv(&c->argv);
	drop_strv(&c->env);
	free(c->directory);
	free(c->limits);
	*c = (struct prepared_command){ 0 };
}
