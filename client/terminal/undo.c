/* /undo and /redo: a dry run, a list from which the user may leave files out, and the result. */
#include "client/say.h"
#include "client/terminal/commands.h"
#include "client/terminal/screen.h"
#include "client/undo_result.h"
#include "common/mem.h"

enum { REMARKS_SHOWN = 4 };

static void step_on_done(struct app *app, json_object *reply, UNUSED json_object *body)
{
	transcript_undo(&app->transcript, json_at(reply, "data"));
}

/* The step is named, so that the daemon refuses if another has come since the list was made. */
static void take_step(struct app *app, struct menu *take_m)
{
	AUTO(menu) struct menu m = TAKE(*take_m, (struct menu){ 0 });
	json_object *body = json_strings("step", json_str(m.subject, "step"));
	json_object *except = json_set(body, "except", json_object_new_array());
	for (size_t i = 0; i < m.count; i++)
		if (!m.choices[i].ticked)
			json_push(except, json_object_new_string(m.choices[i].value));
	app_call(app, (struct app_call){ json_str(m.subject, "route"), app_body(app, body),
					 .on_reply = step_on_done });
}

static void list_on_pick(struct app *app, UNUSED const struct choice *c, UNUSED const char *text)
{
	take_step(app, &app->menu);
}

static void describe(const struct menu *m, struct buf *rows, size_t width)
{
	size_t ticked = 0, count = json_count(json_at(m->subject, "remarks"));
	for (size_t i = 0; i < m->count; i++)
		ticked += m->choices[i].ticked;
	AUTO(buf) struct buf text = { 0 };
	buf_printf(&text, BOLD "%s: %zu of %zu file%s ticked", json_str(m->subject, "title"),
		   ticked, m->count, m->count == 1 ? "" : "s");
	JSON_EACH (remark, json_at(m->subject, "remarks")) {
		if (remark_index == REMARKS_SHOWN)
			break;
		buf_add_str(&text, NOTICE "\n! " PLAIN);
		add_visible(&text, "%s", json_object_get_string(remark));
	}
	if (count > REMARKS_SHOWN)
		buf_printf(&text, DIM "\n  and %zu more, which the result will name",
			   count - REMARKS_SHOWN);
	layout_wrap(rows, text.data, width, (struct margins){ "", "", true });
}

struct offering {
	struct menu *menu;
	bool doubtful; /* which of the files this pass adds */
};

static void offer(void *data, const struct undo_line *line)
{
	const struct offering *o = data;
	if (line->doubtful != o->doubtful || line->kind == UNDO_NOTHING)
		return;
	if (line->kind != UNDO_RESTORED && line->kind != UNDO_DELETED) {
		AUTO(mem)
		char *remark = xformat("%s%s", line->word ? "It leaves " : "", line->text);
		json_push(json_at(o->menu->subject, "remarks"), json_object_new_string(remark));
		return;
	}
	AUTO(buf) struct buf label = { 0 };
	buf_printf(&label, "%s%s", line->kind == UNDO_DELETED ? RED "delete  " : GREEN "restore ",
		   line->doubtful ? YELLOW : PLAIN);
	add_visible(&label, "%s", line->text);
	struct choice *c = menu_add(o->menu, NULL, label.data, line->path);
	c->tickable = c->ticked = true;
}

static void show_plan(struct app *app, json_object *plan, const char *title, const char *route)
{
	struct menu m = {
		.subject = json_strings("title", title, "route", route, "step",
					json_str(plan, "step")),
		.describe = describe,
		.on_pick = list_on_pick,
		.hint = "Enter goes on · Esc cancels · Space leaves one out · Ctrl-A all or none",
	};
	json_set(m.subject, "remarks", json_object_new_array());
	/* What may be the user's own work comes first, where it is seen in any list. */
	undo_result_each(plan, true, offer, &(struct offering){ &m, true });
	undo_result_each(plan, true, offer, &(struct offering){ &m, false });
	if (m.count)
		app_show_menu(app, &m);
	else
		take_step(app, &m);
}

static void undo_on_plan(struct app *app, json_object *reply, UNUSED json_object *body)
{
	show_plan(app, json_at(reply, "data"), "Undo", "/undo");
}

static void redo_on_plan(struct app *app, json_object *reply, UNUSED json_object *body)
{
	show_plan(app, json_at(reply, "data"), "Redo", "/redo");
}

static json_object *dry_run(const struct app *app)
{
	json_object *body = app_body(app, NULL);
	json_set_bool(body, "dryRun", true);
	return body;
}

void command_undo(struct app *app, UNUSED const char *argument)
{
	app_call(app, (struct app_call){ "/undo", dry_run(app), .on_reply = undo_on_plan });
}

void command_redo(struct app *app, UNUSED const char *argument)
{
	app_call(app, (struct app_call){ "/redo", dry_run(app), .on_reply = redo_on_plan });
}
