/* The route that tells a client what a turn would run with, before there is one. */
#include "common/mem.h"
#include "daemon/agent/session.h"
#include "daemon/agent/turn.h"
#include "daemon/call/permission_report.h"
#include "daemon/call/standing_answers.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/provider/provider.h"
#include "daemon/store/messages.h"

static void add_model(json_object *out, const struct authority *a, const char *name)
{
	AUTO(model) struct model *model = NULL;
	struct err e;
	if (model_resolve(a->config, a->invocation, name, &model, &e)) {
		json_set_str(out, "model", model_name(model));
		json_set_int(out, "contextLimit", model_context_limit(model));
	} else {
		json_set_str(out, "modelError", e.msg);
	}
	AUTO(strv) struct strv names = { 0 };
	JSON_MEMBERS (provider, entry, config_get(a->config, "provider"))
		JSON_MEMBERS (id, facts, json_at(entry, "models"))
			strv_push(&names, xformat("%s/%s", provider, id));
	if (model)
		strv_add_once(&names, model_name(model));
	json_set(out, "models", json_from_strv(&names));
}

static void add_rules(json_object *out, const struct authority *a, const char *session)
{
	AUTO(json) json_object *report = permission_report(a, &(struct permission_query){ 0 });
	json_set(out, "rules", json_object_get(json_at(report, "rules")));
	json_set(out, "standing", grants_json(session));
}

static json_object *preflight(const struct request *r, const struct authority *a)
{
	json_object *out = json_strings("agent", a->contract->name, "permissionMode",
					permission_mode_name(a->gate.mode));
	json_set_bool(out, "readOnly", a->contract->read_only);
	json_set(out, "sandbox", resolution_json(&a->resolution));
	struct err e;
	if (!turn_possible(a, &e))
		json_set_str(out, "refusal", e.msg);
	json_set_bool(out, "mayOfferNative", a->resolution.may_offer_native);
	json_object *warnings =
		json_set(out, "warnings", json_from_strv(config_warnings(a->config)));
	if (a->resolution.warning)
		json_push(warnings,
			  json_new_text(a->resolution.warning, strlen(a->resolution.warning)));
	add_model(out, a, session_model(&r->session, a->contract, json_str(r->body, "model")));
	if (json_flag(r->body, "rules"))
		add_rules(out, a, r->ids[0]);
	if (r->ids[0] && session_working(r->ids[0]))
		json_set(out, "running", messages_last_event(r->ids[0], "turn.started"));
	return out;
}

static void preflight_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	struct deferred *d = data;
	AUTO(authority) struct authority *a = take_a;
	deferred_end(d, a && d->request ? preflight(d->request, a) : NULL, failure);
}

bool route_preflight(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *agent, *model;
	if (!member_string(r->body, "agent", NAME_MAX_BYTES, &agent, e) ||
	    !member_string(r->body, "model", NAME_MAX_BYTES, &model, e) ||
	    !(r->ids[0] ? request_work(r, &invocation, e)
			: request_invocation(r, NULL, &invocation, e)))
		return false;
	authority_load(&(struct authority_request){ .invocation = invocation,
						    .session = r->ids[0],
						    .agent = agent ?: r->session.agent },
		       preflight_on_authority, deferred_start(r));
	return true;
}
