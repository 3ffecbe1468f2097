/* The commands that explain: /help and /permissions. */
#include "client/say.h"
#include "client/terminal/commands.h"
#include "client/terminal/screen.h"
#include "client/terminal/status.h"
#include "client/terminal/table.h"
#include "common/mem.h"

static const char *const key_help[] = {
	BOLD "Type" PLAIN,
	BOLD "To" PLAIN,
	"!COMMAND",
	"run a command yourself, through the rules and the sandbox",
	"@PATH",
	"name a file; Tab completes it",
	"Enter",
	"send; during a turn, steer it at its next step",
	"Tab",
	"complete; during a turn, queue the prompt for after it",
	"Ctrl-J, Alt-Enter",
	"start a new line, as does \\ before Enter",
	"Esc",
	"interrupt the turn",
	"↑ ↓, Ctrl-R",
	"recall or search earlier prompts",
	"Ctrl-C",
	"clear the draft, or interrupt; twice, leave",
	"Ctrl-D",
	"leave; a running turn goes on",
	NULL,
};

static void print_table(struct app *app, const struct strv *cells, size_t columns)
{
	AUTO(buf) struct buf table = { 0 };
	AUTO(buf) struct buf rows = { 0 };
	table_add(&table, cells, columns, screen_width() - 2);
	layout_wrap(&rows, buf_str(&table), screen_width(), (struct margins){ "  ", "  ", false });
	transcript_print(&app->transcript, &rows);
}

void command_help(struct app *app, UNUSED const char *argument)
{
	AUTO(strv) struct strv cells = { 0 };
	strv_extend(&cells, (char *const *)key_help);
	print_table(app, &cells, 2);
	drop_strv(&cells);
	strv_extend(&cells, (char *[]){ BOLD "Command" PLAIN, BOLD "To" PLAIN, NULL });
	for (const struct command *c = commands; c->name; c++) {
		if (!c->help)
			continue;
		strv_push(&cells, xformat(CYAN "%s" DIM " %s" PLAIN, c->name, c->argument ?: ""));
		strv_add(&cells, c->help);
	}
	print_table(app, &cells, 2);
}

static void add_cell(struct strv *cells, const char *style, const char *text)
{
	struct buf cell = { 0 };
	buf_add_str(&cell, style);
	add_shortened(&cell, text ?: "");
	strv_push(cells, buf_take(&cell));
}

static void add_rule_rows(struct strv *cells, json_object *rule, json_object *patterns)
{
	const char *action = json_str(rule, "action");
	AUTO(buf) struct buf names = { 0 };
	for (struct lh_entry *at = json_first_member(patterns); at; at = at->next) {
		const char *list = json_object_get_string(lh_entry_v(at));
		buf_printf(&names, "%s%s", names.size ? ", " : "", (char *)lh_entry_k(at));
		if (at->next && str_eq(list, json_object_get_string(lh_entry_v(at->next))))
			continue;
		add_cell(cells,
			 str_eq(action, "deny")	 ? RED
			 : str_eq(action, "ask") ? YELLOW
						 : GREEN,
			 action);
		add_cell(cells, "", names.data);
		add_cell(cells, "", list);
		add_cell(cells, DIM, json_str(rule, "source"));
		buf_cut(&names, 0);
	}
}

/* Order does not matter among neighbours of one action and source, so those are gathered. */
static void add_rules(struct strv *cells, json_object *rules)
{
	AUTO(json) json_object *patterns = json_object_new_object(); /* by permission */
	JSON_EACH (rule, rules) {
		const char *permission = json_str(rule, "permission") ?: "";
		const char *earlier = json_str(patterns, permission);
		AUTO(mem)
		char *list = xformat("%s%s%s", earlier ?: "", earlier ? "  " : "",
				     json_str(rule, "pattern") ?: "");
		json_set_str(patterns, permission, list);
		json_object *next = json_object_array_get_idx(rules, rule_index + 1);
		if (str_eq(json_str(rule, "action"), json_str(next, "action")) &&
		    str_eq(json_str(rule, "source"), json_str(next, "source")))
			continue;
		add_rule_rows(cells, rule, patterns);
		json_object_put(TAKE(patterns, json_object_new_object()));
	}
}

static void permissions_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	json_object *preflight = json_at(reply, "data");
	AUTO(strv) struct strv cells = { 0 };
	strv_extend(&cells, (char *[]){ BOLD "Action" PLAIN, BOLD "Permission" PLAIN,
					BOLD "Patterns" PLAIN, BOLD "From" PLAIN, NULL });
	add_rules(&cells, json_at(preflight, "rules"));
	add_rules(&cells, json_at(preflight, "standing"));
	app_adopt_preflight(app, preflight);
	print_table(app, &cells, 4);

	AUTO(buf) struct buf summary = { 0 };
	add_visible(&summary,
		    "The last rule that matches wins, and \"always\" answers only what would be "
		    "asked. Permission mode: %s. Sandbox: ",
		    json_str(preflight, "permissionMode") ?: "");
	status_add_sandbox(&summary, json_at(preflight, "sandbox"));
	screen_gap();
	screen_say("  ", summary.data);
}

void command_permissions(struct app *app, UNUSED const char *argument)
{
	struct call c = app_preflight(app, NULL, NULL);
	json_set_bool(c.take_body, "rules", true);
	c.on_reply = permissions_on_reply;
	app_call(app, c);
}
