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

static bool preflight(struct request *r, struct authority *a, struct err *e)
{
	json_object *out = json_strings("agent", a->contract->name, "permissionMode",
					permission_mode_name(a->gate.mode));
	json_set_bool(out, "readOnly", a->contract->read_only);
	json_set(out, "sandbox", resolution_json(&a->resolution));
	if (!turn_possible(a, e))
		json_set_str(out, "refusal", e->msg);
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
	return request_reply(r, out);
}

bool route_preflight(struct request *r, struct err *e)
{
	struct authority_request what = { 0 };
	const char *model;
	return member_string(r->body, "agent", NAME_MAX_BYTES, &what.agent, e) &&
	       member_string(r->body, "model", NAME_MAX_BYTES, &model, e) &&
	       request_load_authority(r, NULL, what, preflight, e);
}
