/* `zuno session prune`, `restore` and `delete`. */
#include "client/api.h"
#include "client/args.h"
#include "client/say.h"

enum { DEFAULT_DAYS = 30 };

static bool print_pruned(const struct args *a, json_object *result, struct err *e)
{
	const char *action = a->values[OPT_DELETE] ? "delete" : "archive";
	bool applied = a->values[OPT_APPLY];
	json_object *selected = json_at(result, "selected_session_ids");
	AUTO(buf) struct buf out = { 0 };
	JSON_EACH (id, selected)
		add_line(&out, applied ? "%sd %s" : "would %s %s", action,
			 json_object_get_string(id) ?: "");
	JSON_EACH (item, json_at(result, "excluded"))
		add_line(&out, "left %s: %s", json_str(item, "id") ?: "",
			 json_str(item, "reason") ?: "");
	if (!print_buf(&out, e))
		return false;
	if (!json_count(selected))
		say("nothing to %s", action);
	else if (!applied)
		say("nothing has changed; add --apply to %s these", action);
	return true;
}

bool verb_session_prune(const struct args *a, UNUSED int *status, struct err *e)
{
	if (a->operands.count && a->values[OPT_OLDER_THAN])
		return fail(e, ERR_INVALID, 0, "give --older-than or session ids, not both");
	if (a->values[OPT_DIR] && !a->operands.count)
		return fail(e, ERR_INVALID, 0,
			    "pruning by age covers every workspace, whatever --dir says; name the "
			    "sessions that `zuno session list --dir` shows");
	AUTO(json)
	json_object *body = json_strings("action", a->values[OPT_DELETE] ? "delete" : "archive");
	json_set_bool(body, "apply", a->values[OPT_APPLY]);
	if (a->operands.count)
		json_set(body, "sessionIDs", json_from_strv(&a->operands));
	else
		json_set(body, "olderThan",
			 json_object_new_double(args_number(a, OPT_OLDER_THAN, DEFAULT_DAYS)));
	AUTO(api) struct api api = api_local();
	AUTO(json) json_object *result = NULL;
	if (!api_call(&api, "POST", "/api/session/prune", body, &result, e))
		return false;
	return args_want_json(a) ? print_json(result, e) : print_pruned(a, result, e);
}

/* One session's failure does not spare the rest. */
static bool change_each(const struct args *a, const char *method, const char *route,
			const char *outcome, int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(json) json_object *result = json_object_new_object();
	json_object *changed = json_set(result, outcome, json_object_new_array());
	AUTO(buf) struct buf out = { 0 };
	STRV_EACH (id, &a->operands) {
		if (api_session_call(&api, id, method, route, NULL, NULL, e)) {
			json_push(changed, json_object_new_string(id));
			add_line(&out, "%s %s", outcome, id);
		} else {
			say("%s", e->msg);
			*status = EXIT_FAILURE;
		}
	}
	return args_want_json(a) ? print_json(result, e) : print_buf(&out, e);
}

bool verb_session_restore(const struct args *a, int *status, struct err *e)
{
	return change_each(a, "POST", "/restore", "restored", status, e);
}

bool verb_session_delete(const struct args *a, int *status, struct err *e)
{
	return change_each(a, "DELETE", "", "deleted", status, e);
}
