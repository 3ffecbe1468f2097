/* zuno-terminal, which `zuno` and `zuno attach` become. It is a program of its own so that no other
 * verb pays for loading its libraries. */
#include "client/invocation.h"
#include "client/say.h"
#include "client/terminal/loop.h"
#include "client/terminal/native_offer.h"
#include "client/terminal/remote.h"
#include "client/terminal/screen.h"
#include "client/terminal/tty.h"
#include "client/terminal/view.h"
#include "common/mem.h"
#include "common/path.h"

static bool is_attach(const struct args *a)
{
	return *a->verb->name;
}

static bool choose_daemon(struct app *app, struct err *e)
{
	AUTO(json) json_object *body = NULL;
	if (!invocation_body(app->args, &body, e))
		return false;
	app->invocation = json_object_get(json_at(body, "invocation"));
	if (!app->url) {
		app->api = api_for_commands();
		app->passive = api_running();
		return true;
	}
	json_object_object_del(app->invocation, "env"); /* it holds keys, and stays here */
	return remote_api(app->url, &app->api, e) && remote_api(app->url, &app->passive, e);
}

static void greet(const struct app *app)
{
	const char *place = app->url ?: json_str(app->invocation, "directory");
	AUTO(buf) struct buf text = { 0 };
	buf_add_str(&text, BOLD "zuno" DIM " " ZUNO_VERSION " · ");
	if (!is_attach(app->args) || app->url) {
		add_shortened(&text, place);
		buf_add_str(&text, " · ");
	}
	buf_add_str(&text, "/help for commands and keys");
	screen_say("", text.data);
	view_draw_prompt();
}

static int64_t last_used(json_object *session)
{
	return json_int(json_at(session, "time"), "updated", 0);
}

/* Replaces *latest with this kind's latest session, if that is newer. A server's workspaces are not
 * ours, so there only --dir narrows the choice. */
static bool find_latest(struct app *app, const char *kind, json_object **latest, struct err *e)
{
	AUTO(buf) struct buf path = { 0 };
	AUTO(json) json_object *sessions = NULL;
	buf_printf(&path, "/api/session?limit=1&kind=%s", kind);
	api_add_query(&path, "directory",
		      app->url && !app->args->values[OPT_DIR]
			      ? NULL
			      : json_str(app->invocation, "directory"));
	if (!api_call(&app->api, "GET", path.data, NULL, &sessions, e))
		return false;
	JSON_EACH (session, sessions)
		if (json_str(session, "id") && last_used(session) > last_used(*latest))
			json_object_put(TAKE(*latest, json_object_get(session)));
	return true;
}

/* *session stays NULL for a new one. */
static bool find_session(struct app *app, json_object **session, struct err *e)
{
	const struct args *a = app->args;
	const char *id = a->operands.count ? a->operands.items[0] : a->values[OPT_SESSION];
	if (id)
		return api_session_call(&app->api, id, "GET", "", NULL, session, e) &&
		       (json_str(*session, "id") ||
			fail(e, ERR_INVALID, 0, "%s is not a session's ID", id));
	if (!is_attach(a) && !a->values[OPT_CONTINUE])
		return true;
	/* The asks of `zuno mcp serve` have nowhere else to be answered. */
	if (!find_latest(app, "chat", session, e) ||
	    (is_attach(a) && !find_latest(app, "mcp", session, e)))
		return false;
	return *session || (app->url && a->values[OPT_DIR]) ||
	       fail(e, ERR_NOT_FOUND, 0,
		    app->url
			    ? "that server has no session yet; --dir with one of its directories starts one"
			    : "this workspace has no session yet; `zuno` starts one, and `zuno session list` shows those of others");
}

static bool fetch_preflight(struct app *app, json_object *session, json_object **out, struct err *e)
{
	AUTO(json) json_object *body = app_body(app, NULL);
	args_copy(app->args, OPT_AGENT, body, "agent");
	args_copy(app->args, OPT_MODEL, body, "model");
	AUTO(mem)
	char *path = session ? api_session_path(json_str(session, "id"), "/preflight")
			     : xstrdup("/api/preflight");
	drop_json(out);
	return api_call(&app->api, "POST", path, body, out, e);
}

static bool check_start(struct app *app, json_object *session, struct err *e)
{
	AUTO(json) json_object *preflight = NULL;
	if (!fetch_preflight(app, session, &preflight, e))
		return false;
	if (json_str(preflight, "refusal") && !app->url) {
		screen_draw("");
		tty_set(TTY_FOUND);
		if (!offer_native(app, preflight, e) ||
		    !fetch_preflight(app, session, &preflight, e))
			return false;
	}
	if (json_str(preflight, "refusal"))
		return fail(e, ERR_SANDBOX, 0, "%s", json_str(preflight, "refusal"));
	if (app->args->values[OPT_MODEL] && json_str(preflight, "modelError"))
		return fail(e, ERR_CONFIG, 0, "%s", json_str(preflight, "modelError"));
	app_adopt_preflight(app, preflight);
	return true;
}

/* An existing session takes --agent and --model as it would take the commands. */
static void enter_switch(struct app *app, enum option_id id)
{
	if (!app->args->values[id])
		return;
	AUTO(mem) char *line = xformat("/%s %s", options[id].name, app->args->values[id]);
	app_enter(app, line, NULL);
}

static bool interact(struct app *app, struct err *e)
{
	AUTO(json) json_object *session = NULL;
	AUTO(dirs) struct dirs dirs = invocation_dirs();
	AUTO(mem) char *history = path_join(dirs.data, "history");
	greet(app);
	if (!find_session(app, &session, e) ||
	    (!(session && is_attach(app->args)) && !check_start(app, session, e)) ||
	    !(app->editor = editor_new(history, e)))
		return false;
	if (session) {
		enter_switch(app, OPT_AGENT);
		enter_switch(app, OPT_MODEL);
	}
	loop_run(app, session);
	return true;
}

static bool run(const struct args *a, struct err *e)
{
	AUTO(app)
	struct app app = { .args = a,
			   .url = a->values[OPT_URL],
			   .model = xstrdup(a->values[OPT_MODEL]),
			   .asks = json_object_new_array(),
			   .outbox = json_object_new_array(),
			   .lines = json_object_new_array() };
	if (!isatty(STDIN_FILENO))
		return fail(
			e, ERR_INVALID, 0,
			"an interactive session needs a terminal on standard input. For scripts "
			"there is `zuno run PROMPT`; see `zuno --help`.");
	if (!choose_daemon(&app, e))
		return false;
	tty_open();
	tty_set(TTY_WAITING);
	screen_measure();
	bool ended_well = interact(&app, e);
	if (!ended_well)
		screen_draw("");
	tty_set(TTY_FOUND);
	return ended_well;
}

int main(int argc, char **argv)
{
	AUTO(args) struct args a = { 0 };
	struct err e;
	if (argc < 1 || !args_parse(&a, argv + 1, &e) || !a.verb || a.verb->run != verb_terminal) {
		say("this program is started by `zuno` and `zuno attach`");
		return EXIT_USAGE;
	}
	if (run(&a, &e))
		return EXIT_SUCCESS;
	say("%s", e.msg);
	return verb_failure_status(a.verb, &e);
}
