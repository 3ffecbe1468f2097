/* `zuno debug`: the daemon's reports, as JSON. */
#include "client/api.h"
#include "client/invocation.h"
#include "client/say.h"

/* Posts the invocation and the verb's options, and prints the reply, which the caller owns. */
static bool print_report(const struct args *a, const char *path, json_object **report,
			 struct err *e)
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
	return api_call(&api, "POST", path, body, report, e) && print_json(*report, e);
}

bool verb_debug_sandbox(const struct args *a, int *status, struct err *e)
{
	AUTO(json) json_object *report = NULL;
	if (!print_report(a, "/api/debug/sandbox", &report, e))
		return false;
	if ((a->values[OPT_CHECK] && !json_flag(report, "ready")) ||
	    (a->values[OPT_CHECK_EXECUTION] && !json_flag(report, "executionReady")))
		*status = EXIT_FAILURE;
	return true;
}

bool verb_debug_permissions(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(json) json_object *report = NULL;
	return print_report(a, "/api/debug/permissions", &report, e);
}

bool verb_debug_paths(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(json) json_object *report = NULL;
	return print_report(a, "/api/debug/paths", &report, e);
}

bool verb_debug_config(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(json) json_object *report = NULL;
	return print_report(a, "/api/debug/config", &report, e);
}
