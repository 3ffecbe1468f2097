/* The routes that show or add to the configuration, list the agents, and trust a project. */
#include "common/mem.h"
#include "daemon/authority/contract.h"
#include "daemon/authority/untrusted_rules.h"
#include "daemon/base/lane.h"
#include "daemon/config/save.h"
#include "daemon/config/trust.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/sandbox/autorun_trust.h"

static bool load(struct request *r, struct config **out, struct err *e)
{
	AUTO(invocation) struct invocation *i = NULL;
	if (!request_invocation(r, NULL, &i, e) || !config_load(i, out, e))
		return false;
	untrusted_rules_warn(*out, i->dirs.home);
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

struct trust_request {
	struct request *request;
	struct invocation *invocation;
	const char *action, *digest; /* borrowed from the request's body */
	bool succeeded;
	json_object *report;
	struct err failure;
};

static void trust_off_loop(void *data)
{
	struct trust_request *t = data;
	if (str_eq(t->action, "show"))
		t->succeeded = autorun_trust_show(t->invocation, &t->report, &t->failure);
	else if (str_eq(t->action, "grant"))
		t->succeeded =
			autorun_trust_grant(t->invocation, t->digest, &t->report, &t->failure);
	else if (str_eq(t->action, "revoke"))
		t->succeeded = trust_revoke(t->invocation, &t->report, &t->failure);
	else
		err_set(&t->failure, ERR_INVALID, 0,
			"action must be \"show\", \"grant\" or \"revoke\"");
}

static void trust_on_done(void *data)
{
	AUTO(mem) struct trust_request *t = data;
	request_answer(t->request, t->report, t->succeeded ? NULL : &t->failure);
	drop_invocation(&t->invocation);
}

bool route_trust(struct request *r, struct err *e)
{
	struct invocation *i = NULL;
	if (!request_invocation(r, NULL, &i, e))
		return false;
	struct trust_request *t = NEW(struct trust_request);
	*t = (struct trust_request){ .request = r,
				     .invocation = i,
				     .action = json_str(r->body, "action"),
				     .digest = json_str(r->body, "digest") };
	lane_run(i->directory, trust_off_loop, trust_on_done, t);
	return true;
}

bool route_config_native(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *i = NULL;
	AUTO(mem) char *path = NULL;
	return request_invocation(r, NULL, &i, e) &&
	       config_save(i->dirs.config, "sandbox", "backend", "\"native\"", &path, e) &&
	       request_reply(r, json_strings("path", path));
}
