/* The circumstances of the client that began a turn or call. */
#include "daemon/config/invocation.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/config/config.h"

#include <sys/stat.h>

static bool take_limits(struct invocation *i, json_object *sent, struct err *e)
{
	struct rlimits wanted;
	if (!rlimits_parse(json_object_get_string(sent), &wanted, e))
		return false;
	i->limits = sent ? rlimits_format(&wanted) : NULL;
	/* A service's hard limits often differ from a login's, and that alone is not worth a
	 * warning with every command. */
	AUTO(buf) struct buf what = { 0 };
	if (!rlimits_exceed(&wanted, &host.limits, !host.replaceable, &what))
		return true;
	const char *remedy =
		host.replaceable
			? "It is busy; it is replaced once it is idle, or after `zuno daemon stop`"
			: "Restart it with the limits that they need";
	i->limits_warning =
		xformat("zunod was started with tighter limits than yours, so commands get %s. %s",
			what.data, remedy);
	return true;
}

bool invocation_new(const char *directory, json_object *from, struct invocation **out,
		    struct err *e)
{
	directory = directory ?: json_str(from, "directory");
	if (!directory || *directory != '/')
		return fail(e, ERR_INVALID, 0, "the directory must be an absolute path");
	AUTO(invocation) struct invocation *i = invocation_ref(NEW(struct invocation));
	struct stat st;
	if (!(i->directory = realpath(directory, NULL)) || stat(i->directory, &st) < 0)
		return fail(e, ERR_INVALID, errno, "cannot work in %s", directory);
	if (!S_ISDIR(st.st_mode))
		return fail(e, ERR_INVALID, ENOTDIR, "cannot work in %s", directory);
	if (!from)
		strv_extend(&i->env, host.env.items);
	else if (!json_to_strv(json_at(from, "env"), &i->env))
		return fail(e, ERR_INVALID, 0, "invocation.env must be a list of NAME=value");
	dirs_init(&i->dirs, &i->env);
	i->umask = json_int(from, "umask", host.umask) & 0777;
	if (!take_limits(i, json_at(from, "limits"), e))
		return fail_in(e, "invocation.limits");
	i->sandbox_mode = xstrdup(json_str(from, "sandbox"));
	i->sandbox_backend = xstrdup(json_str(from, "sandboxBackend"));
	i->backend_answered = json_flag(from, "sandboxBackendAnswered");
	i->sandbox_on_unavailable = xstrdup(json_str(from, "sandboxOnUnavailable"));
	json_object *mcp = json_at(from, "mcp");
	i->no_mcp = json_object_is_type(mcp, json_type_boolean) && !json_object_get_boolean(mcp);
	i->mcp = i->no_mcp ? NULL : json_object_get(mcp);
	if (i->mcp && !config_check_mcp(i->mcp, e))
		return fail(e, ERR_INVALID, 0, "invocation: %s", e->msg);
	*out = TAKE(i, NULL);
	return true;
}

void invocation_warnings(const struct invocation *i, struct strv *out)
{
	if (host.notice)
		strv_push(out, TAKE(host.notice, NULL));
	if (i->limits_warning)
		strv_add(out, i->limits_warning);
}

struct invocation *invocation_ref(struct invocation *i)
{
	i->refs++;
	return i;
}

void drop_invocation(struct invocation **i)
{
	struct invocation *dropped = TAKE(*i, NULL);
	if (!dropped || --dropped->refs)
		return;
	free(dropped->directory);
	drop_strv(&dropped->env);
	drop_dirs(&dropped->dirs);
	free(dropped->limits);
	free(dropped->limits_warning);
	free(dropped->sandbox_mode);
	free(dropped->sandbox_backend);
	free(dropped->sandbox_on_unavailable);
	drop_json(&dropped->mcp);
	free(dropped);
}
