/* `zuno serve`: becomes the daemon, in the foreground and with a TCP listener. */
#include "client/args.h"
#include "common/mem.h"
#include "common/path.h"

/* The daemon's own layers of configuration are where these flags apply. */
static void export_flag(const struct args *a, enum option_id id, const char *variable)
{
	if (a->values[id])
		setenv(variable, a->values[id], true);
}

static void pass_flag(const struct args *a, enum option_id id, struct strv *argv)
{
	if (!a->values[id])
		return;
	strv_push(argv, xformat("--%s", options[id].name));
	strv_add(argv, a->values[id]);
}

bool verb_serve(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(mem) char *daemon = path_sibling("zunod");
	if (!daemon)
		return fail(e, ERR_IO, 0, "cannot find zunod: /proc is not mounted");
	if (a->values[OPT_DIR] && chdir(a->values[OPT_DIR]) < 0)
		return fail(e, ERR_INVALID, errno, "cannot work in %s", a->values[OPT_DIR]);
	export_flag(a, OPT_SANDBOX, "ZUNO_SANDBOX_MODE");
	export_flag(a, OPT_SANDBOX_BACKEND, "ZUNO_SANDBOX_BACKEND");
	export_flag(a, OPT_SANDBOX_ON_UNAVAILABLE, "ZUNO_SANDBOX_ON_UNAVAILABLE");
	AUTO(strv) struct strv argv = { 0 };
	strv_add(&argv, daemon);
	strv_add(&argv, "--serve");
	pass_flag(a, OPT_HOSTNAME, &argv);
	pass_flag(a, OPT_PORT, &argv);
	execv(daemon, argv.items);
	return fail(e, ERR_IO, errno, "cannot run %s", daemon);
}
