/* `zuno debug`: the daemon's reports, as JSON. */
#include "client/api.h"
#include "client/invocation.h"
#include "client/say.h"
#include "common/mem.h"

/* Each verb of the group has a route of its name, which is sent the invocation and the options. */
bool verb_debug(const struct args *a, int *status, struct err *e)
{
	AUTO(json) json_object *body = NULL;
	if (!invocation_body(a, &body, e))
		return false;
	args_copy(a, OPT_MODE, body, "mode");
	args_copy(a, OPT_NETWORK, body, "network");
	args_copy(a, OPT_SESSION, body, "session");
	args_copy(a, OPT_PERMISSION, body, "permission");
	args_copy(a, OPT_RESOURCE, body, "resource");
	args_copy(a, OPT_EXPECTED_GIT_HEAD, body, "expectedGitHead");
	if (a->values[OPT_CHECK_EXECUTION])
		json_set_bool(body, "checkExecution", true);
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *path = xformat("/api/debug/%s", verb_in_group(a->verb, "debug"));
	AUTO(json) json_object *report = NULL;
	if (!api_call(&api, "POST", path, body, &report, e) || !print_json(report, e))
		return false;
	if ((a->values[OPT_CHECK] && !json_flag(report, "ready")) ||
	    (a->values[OPT_CHECK_EXECUTION] && !json_flag(report, "executionReady")))
		*status = EXIT_FAILURE;
	return true;
}
