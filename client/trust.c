/* `zuno trust`: shows what a checkout's config asks for, and admits just that content. */
#include "client/api.h"
#include "client/invocation.h"
#include "client/say.h"

#include <termios.h>

static void add_requests(struct buf *out, json_object *state)
{
	JSON_EACH (file, json_at(state, "files")) {
		const char *path = json_str(file, "path") ?: json_object_get_string(file);
		size_t asked = 0;
		add_line(out, "%s", path);
		JSON_EACH (request, json_at(state, "requests")) {
			if (!str_eq(json_str(request, "file"), path))
				continue;
			asked++;
			add_line(out, "  %s = %s", json_str(request, "key") ?: "",
				 json_text(json_at(request, "value"), NULL));
			add_block(out, "      ", json_str(request, "why"));
		}
		if (!asked)
			add_line(out, "  (no setting that needs trust)");
	}
}

static bool confirm(struct err *e)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return true;
	tcflush(STDIN_FILENO, TCIFLUSH);
	char line[64] = "";
	if (!print_str("Trust this content? [y/N] ", e))
		return false;
	if (read(STDIN_FILENO, line, sizeof(line) - 1) > 0 &&
	    (strcasecmp(line, "y\n") == 0 || strcasecmp(line, "yes\n") == 0))
		return true;
	return fail(e, ERR_DENIED, 0, "not trusted");
}

/* Replaces *state, and names its digest so that only what was shown can be admitted. */
static bool act(struct api *api, json_object *body, const char *action, json_object **state,
		struct err *e)
{
	json_set_str(body, "action", action);
	if (json_str(*state, "digest"))
		json_set_str(body, "digest", json_str(*state, "digest"));
	drop_json(state);
	return api_call(api, "POST", "/api/trust", body, state, e);
}

static const char *verdict(const struct args *a, json_object *state)
{
	if (a->values[OPT_REVOKE])
		return "This checkout is no longer trusted.\n";
	if (!json_count(json_at(state, "files")))
		return "This checkout has no Zuno configuration, so there is nothing to trust.\n";
	return json_flag(state, "trusted")
		       ? "Trusted, until these files change or `zuno trust --revoke`.\n"
		       : "Not trusted; `zuno trust` admits this content.\n";
}

bool verb_trust(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(json) json_object *body = NULL;
	AUTO(json) json_object *state = NULL;
	bool json = args_want_json(a), revoking = a->values[OPT_REVOKE];
	if (!invocation_body(a, &body, e) ||
	    !act(&api, body, revoking ? "revoke" : "show", &state, e))
		return false;
	AUTO(buf) struct buf shown = { 0 };
	if (!json && !revoking)
		add_requests(&shown, state);
	if (!print_buf(&shown, e))
		return false;
	if (!revoking && !a->values[OPT_SHOW] && json_count(json_at(state, "files")) &&
	    !((json || json_flag(state, "trusted") || confirm(e)) &&
	      act(&api, body, "grant", &state, e)))
		return false;
	return json ? print_json(state, e) : print_str(verdict(a, state), e);
}
