/* The routes that show or add to the configuration, list the agents, and trust a project. */
#include "daemon/authority/contract.h"
#include "daemon/config/save.h"
#include "daemon/config/trust.h"
#include "daemon/http/routes.h"
#include "daemon/permission/untrusted_rules.h"
#include "daemon/sandbox/autorun_trust.h"

static bool load(struct request *r, struct config **out, struct err *e)
{
	AUTO(invocation) struct invocation *i = NULL;
	if (!request_invocation(r, NULL, &i, e) || !config_load(i, out, e))
		return false;
	left_out_warn(*out, i->dirs.home);
	return true;
}

bool route_debug_config(struct request *r, struct err *e)
{
	AUTO(config) struct config *c = NULL;
	return load(r, &c, e) && request_reply(r, config_describe(c));
}

bool route_agent_list(struct request *r, struct err *e)
{
	AUTO(config) struct config *c = NULL;
	if (!load(r, &c, e))
		return false;
	size_t count;
	const struct contract *all = contract_list(c, &count);
	json_object *agents = json_object_new_array();
	for (size_t i = 0; i < count; i++)
		json_push(agents, contract_json(&all[i]));
	return request_reply(r, agents);
}

bool route_trust(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *i = NULL;
	const char *action = json_str(r->body, "action");
	json_object *report = NULL;
	if (!request_invocation(r, NULL, &i, e))
		return false;
	if (str_eq(action, "show"))
		return autorun_trust_show(i, &report, e) && request_reply(r, report);
	if (str_eq(action, "grant"))
		return autorun_trust_grant(i, json_str(r->body, "digest"), &report, e) &&
		       request_reply(r, report);
	if (str_eq(action, "revoke"))
		return trust_revoke(i, &report, e) && request_reply(r, report);
	return fail(e, ERR_INVALID, 0, "action must be \"show\", \"grant\" or \"revoke\"");
}

bool route_config_native(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *i = NULL;
	AUTO(mem) char *path = NULL;
	return request_invocation(r, NULL, &i, e) &&
	       config_save(i->dirs.config, "sandbox", "backend", "\"native\"", &path, e) &&
	       request_reply(r, json_strings("path", path));
}
