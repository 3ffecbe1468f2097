/* The commands that explain: /help and /permissions. */
#include "client/say.h"
#include "client/terminal/commands.h"
#include "client/terminal/screen.h"
#include "client/terminal/status.h"
#include "client/terminal/table.h"
#include "common/mem.h"

static const char *const key_help[][2] = {
	{ "!COMMAND", "run a command yourself, through the rules and the sandbox" },
	{ "@PATH", "name a file; Tab completes it" },
	{ "Enter", "send; during a turn, steer it at its next step" },
	{ "Tab", "complete; during a turn, queue the prompt for after it" },
	{ "Ctrl-J, Alt-Enter", "start a new line, as does \\ before Enter" },
	{ "Esc", "interrupt the turn" },
	{ "↑ ↓, Ctrl-R", "recall or search earlier prompts" },
	{ "Ctrl-C", "clear the draft, or interrupt; twice, leave" },
	{ "Ctrl-D", "leave; a running turn goes on" },
};

static void add_pair(struct strv *cells, const char *term, const char *meaning)
{
	strv_add(cells, term);
	strv_add(cells, meaning);
}

static void print_table(struct app *app, const struct strv *cells)
{
	AUTO(buf) struct buf table = { 0 };
	AUTO(buf) struct buf rows = { 0 };
	table_add(&table, cells, 2, screen_width() - 2);
	layout_wrap(&rows, buf_str(&table), screen_width(), (struct margins){ "  ", "  ", false });
	transcript_print(&app->transcript, &rows);
}

void command_help(struct app *app, UNUSED const char *argument)
{
	AUTO(strv) struct strv cells = { 0 };
	add_pair(&cells, BOLD "Type" PLAIN, BOLD "To" PLAIN);
	for (size_t i = 0; i < COUNT(key_help); i++)
		add_pair(&cells, key_help[i][0], key_help[i][1]);
	print_table(app, &cells);
	drop_strv(&cells);
	add_pair(&cells, BOLD "Command" PLAIN, BOLD "To" PLAIN);
	for (const struct command *c = commands; c->name; c++) {
		if (!c->help)
			continue;
		strv_push(&cells, xformat(CYAN "%s" DIM " %s" PLAIN, c->name, c->argument ?: ""));
		strv_add(&cells, c->help);
	}
	print_table(app, &cells);
}

static void add_rule(struct buf *rows, const char *action, const char *names, const char *patterns)
{
	AUTO(buf) struct buf margin = { 0 };
	AUTO(buf) struct buf text = { 0 };
	buf_add_str(&margin, str_eq(action, "deny") ? RED : str_eq(action, "ask") ? YELLOW : GREEN);
	add_visible(&margin, "  %-7s", action ?: "");
	buf_add_str(&margin, PLAIN);
	buf_add_str(&text, BOLD);
	add_visible(&text, "%s  ", names);
	buf_add_str(&text, PLAIN);
	add_visible(&text, "%s", patterns);
	layout_wrap(rows, text.data, screen_width(),
		    (struct margins){ margin.data, "         ", true });
}

/* patterns are by permission. Those with the same ones share a row. */
static void add_group(struct buf *rows, const char *action, json_object *patterns)
{
	AUTO(buf) struct buf names = { 0 };
	const char *shared = NULL;
	JSON_MEMBERS (permission, list, patterns) {
		if (shared && !str_eq(shared, json_object_get_string(list))) {
			add_rule(rows, action, names.data, shared);
			buf_cut(&names, 0);
		}
		shared = json_object_get_string(list);
		buf_printf(&names, "%s%s", names.size ? ", " : "", permission);
	}
	add_rule(rows, action, names.data, shared);
}

static void add_source(struct buf *rows, const char *source)
{
	AUTO(buf) struct buf text = { 0 };
	buf_add_str(&text, DIM);
	add_shortened(&text, source ?: "");
	layout_wrap(rows, text.data, screen_width(), (struct margins){ "  ", "  ", false });
}

/* Order does not matter among neighbours of one action and source, so those are gathered. */
static void add_rules(struct buf *rows, json_object *rules)
{
	AUTO(json) json_object *patterns = json_object_new_object();
	bool same_source = false;
	JSON_EACH (rule, rules) {
		if (!same_source)
			add_source(rows, json_str(rule, "source"));
		const char *permission = json_str(rule, "permission") ?: "";
		const char *earlier = json_str(patterns, permission);
		AUTO(mem)
		char *list = xformat("%s%s%s", earlier ?: "", earlier ? ", " : "",
				     json_str(rule, "pattern") ?: "");
		json_set_str(patterns, permission, list);
		json_object *next = json_object_array_get_idx(rules, rule_index + 1);
		same_source = str_eq(json_str(rule, "source"), json_str(next, "source"));
		if (same_source && str_eq(json_str(rule, "action"), json_str(next, "action")))
			continue;
		add_group(rows, json_str(rule, "action"), patterns);
		json_object_put(TAKE(patterns, json_object_new_object()));
	}
}

static void permissions_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	json_object *preflight = json_at(reply, "data");
	app_adopt_preflight(app, preflight);
	AUTO(buf) struct buf rows = { 0 };
	add_rules(&rows, json_at(preflight, "rules"));
	add_rules(&rows, json_at(preflight, "standing"));
	transcript_print(&app->transcript, &rows);

	json_object *sandbox = json_at(preflight, "sandbox");
	AUTO(buf) struct buf summary = { 0 };
	buf_add_str(&summary, "The last rule that matches wins.\n");
	add_line(&summary, "Permission mode: %s", json_str(preflight, "permissionMode") ?: "");
	buf_add_str(&summary, "Sandbox: ");
	status_add_sandbox(&summary, sandbox);
	buf_add_str(&summary, PLAIN "\n");
	add_line(&summary, "Network: %s", json_str(sandbox, "effectiveNetwork") ?: "");
	screen_gap();
	screen_say("  ", summary.data);
}

void command_permissions(struct app *app, UNUSED const char *argument)
{
	struct app_call c = app_preflight(app, NULL, NULL);
	json_set_bool(c.take_body, "rules", true);
	c.on_reply = permissions_on_reply;
	app_call(app, c);
}
