/* `zuno audit`: every call of a session, with its decision, authority and outcome. */
#include "client/audit.h"

#include "client/listing.h"
#include "client/say.h"
#include "client/workspace.h"

#include <inttypes.h>

static const char *member(json_object *object, const char *key)
{
	return json_str(object, key) ?: "-";
}

static void add_decision(struct buf *out, json_object *decision)
{
	json_object *rule = json_at(decision, "rule");
	add_visible(out, "  decision:  %s", member(decision, "action"));
	if (rule)
		add_visible(out, ", by rule %s \"%s\": %s (%s)", member(rule, "permission"),
			    member(rule, "pattern"), member(rule, "action"),
			    member(rule, "source"));
	buf_add_char(out, '\n');
	if (json_str(decision, "reason") &&
	    !(rule && str_eq(json_str(decision, "action"), "allow")))
		add_line(out, "  reason:    %s", json_str(decision, "reason"));
	JSON_EACH (approval, json_at(decision, "approvals"))
		add_line(out, "  answer:    %s, from %s", member(approval, "reply"),
			 json_str(approval, "client") ?: member(approval, "source"));
}

static void add_authority(struct buf *out, json_object *authority)
{
	if (!authority)
		return;
	add_line(out, "  requested: %s, network %s", member(authority, "requestedMode"),
		 member(authority, "requestedNetwork"));
	add_line(out, "  effective: %s, network %s (%s)", member(authority, "effectiveMode"),
		 member(authority, "effectiveNetwork"), member(authority, "resolutionKind"));
}

static bool print_call(UNUSED void *data, json_object *call, struct err *e)
{
	AUTO(buf) struct buf out = { 0 };
	add_time(&out, json_int(call, "time", 0));
	add_line(&out, "  %s  %s", member(call, "tool"), member(call, "title"));
	add_decision(&out, json_at(call, "decision"));
	add_authority(&out, json_at(call, "authority"));
	add_visible(&out, "  outcome:   %s", member(call, "status"));
	if (json_at(call, "exit"))
		buf_printf(&out, ", exit %" PRId64, json_int(call, "exit", 0));
	if (json_at(call, "duration"))
		buf_printf(&out, ", %" PRId64 " ms", json_int(call, "duration", 0));
	buf_add_char(&out, '\n');
	add_block(&out, "             ", json_str(call, "error"));
	return print_buf(&out, e);
}

bool audit_print(struct api *api, const char *session, bool json, struct err *e)
{
	AUTO(mem) char *path = api_session_path(session, "/audit");
	return json ? listing_print_json(api, path, SIZE_MAX, NULL, e)
		    : api_each(api, path, SIZE_MAX, print_call, NULL, e);
}

bool verb_audit(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *session = NULL;
	bool json = args_want_json(a);
	return workspace_session(&api, a, NULL, &session, e) &&
	       audit_print(&api, session, json, e) && print_str(json ? "\n" : "", e);
}
