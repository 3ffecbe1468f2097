/* The commands that switch the agent, the model or the session. */
#include "client/say.h"
#include "client/terminal/commands.h"
#include "client/terminal/follow.h"
#include "client/terminal/layout.h"
#include "common/mem.h"

#define SESSIONS_LISTED "30"

static void describe_list(const struct menu *m, struct buf *rows, size_t width)
{
	AUTO(mem) char *title = xformat(BOLD "  %s", json_str(m->subject, "title"));
	layout_clip(rows, title, width);
}

static void list_on_pick(struct app *app, const struct choice *c, UNUSED const char *text)
{
	AUTO(mem) char *line = xformat("%s %s", json_str(app->menu.subject, "command"), c->value);
	drop_menu(&app->menu);
	app_enter(app, line, NULL);
}

static struct menu list_new(const char *title, const char *command)
{
	return (struct menu){ .subject = json_strings("title", title, "command", command),
			      .describe = describe_list,
			      .on_pick = list_on_pick };
}

static void list_add(struct menu *m, const char *value, const char *current, const char *name,
		     const char *detail)
{
	AUTO(buf) struct buf label = { 0 };
	add_visible(&label, "%-12s", name ?: "");
	buf_add_str(&label, DIM "  ");
	add_visible(&label, "%s%s", str_eq(value, current) ? "(current) " : "", detail ?: "");
	if (str_eq(value, current))
		m->at = m->count;
	menu_add(m, NULL, label.data, value ?: "");
}

static void list_show(struct app *app, struct menu *take_m, const char *if_empty)
{
	if (take_m->count)
		return app_show_menu(app, take_m);
	drop_menu(take_m);
	transcript_note(&app->transcript, "%s", if_empty);
}

/* A switch's body carries `then`, a prompt that is sent only if the switch works. */
static void switch_on_done(struct app *app, UNUSED json_object *reply, json_object *body)
{
	json_object *preflight = json_at(body, "preflight");
	app_adopt_preflight(app, preflight);
	if (json_str(body, "model"))
		free(TAKE(app->model, xstrdup(json_str(body, "model"))));
	const char *what = json_str(body, "model") ? "model" : "agent";
	transcript_note(&app->transcript, "The %s is now %s.", what,
			json_str(preflight, what) ?: "");
	if (json_str(body, "then"))
		app_enter(app, json_str(body, "then"), "queue");
}

static void switch_on_failure(struct app *app, const struct err *e, json_object *body)
{
	transcript_error(&app->transcript, e->msg);
	app_restore(app, json_str(body, "then") ?: "");
}

static void switch_on_preflight(struct app *app, json_object *reply, json_object *asked)
{
	const char *what = json_str(asked, "switch");
	json_object *preflight = json_at(reply, "data");
	const char *problem = json_str(preflight, str_eq(what, "model") ? "modelError" : "refusal");
	AUTO(json)
	json_object *body =
		json_strings(what, json_str(asked, what), "then", json_str(asked, "then"));
	json_set(body, "preflight", json_object_get(preflight));
	if (problem) {
		struct err e;
		err_set(&e, ERR_CONFIG, 0, "%s", problem);
		switch_on_failure(app, &e, body);
	} else if (app->session) {
		app_call(app, (struct app_call){ str_eq(what, "model") ? "/model" : "/agent",
						 app_body(app, TAKE(body, NULL)),
						 .on_reply = switch_on_done,
						 .on_failure = switch_on_failure });
	} else {
		switch_on_done(app, NULL, body);
	}
}

static void switch_to(struct app *app, const char *agent, const char *model, const char *then)
{
	struct app_call c = app_preflight(app, agent, model);
	json_set_str(c.take_body, "switch", model ? "model" : "agent");
	if (*then)
		json_set_str(c.take_body, "then", then);
	c.on_reply = switch_on_preflight;
	c.on_failure = switch_on_failure;
	app_call(app, c);
}

static void agents_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	struct menu m = list_new("Agents", "/agent");
	JSON_EACH (agent, json_at(reply, "data"))
		list_add(&m, json_str(agent, "name"), json_str(app->preflight, "agent"),
			 json_str(agent, "name"), json_str(agent, "description"));
	list_show(app, &m, "There are no agents.");
}

void command_agent(struct app *app, const char *argument)
{
	if (*argument)
		switch_to(app, argument, NULL, "");
	else
		app_call(app, (struct app_call){ "/api/agent", app_body(app, NULL),
						 .on_reply = agents_on_reply });
}

void command_plan(struct app *app, const char *argument)
{
	switch_to(app, "plan", NULL, argument);
}

void command_work(struct app *app, const char *argument)
{
	switch_to(app, app->work_agent ?: "build", NULL, argument);
}

static void models_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	json_object *preflight = json_at(reply, "data");
	struct menu m = list_new("Models", "/model");
	JSON_EACH (model, json_at(preflight, "models"))
		list_add(&m, json_object_get_string(model), json_str(preflight, "model"),
			 json_object_get_string(model), NULL);
	list_show(app, &m, "The configuration lists no models. Name one: /model PROVIDER/MODEL");
}

void command_model(struct app *app, const char *argument)
{
	if (*argument)
		return switch_to(app, NULL, argument, "");
	struct app_call c = app_preflight(app, NULL, NULL);
	c.on_reply = models_on_reply;
	app_call(app, c);
}

static void sessions_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	struct menu m = list_new("Sessions in this workspace", "/sessions");
	JSON_EACH (session, json_at(reply, "data")) {
		AUTO(buf) struct buf detail = { 0 };
		buf_add_str(&detail,
			    str_eq(json_str(session, "status"), "busy") ? "working, " : "");
		add_time(&detail, json_int(json_at(session, "time"), "updated", 0));
		list_add(&m, json_str(session, "id"), app_session_id(app),
			 json_str(session, "title") ?: "(untitled)", detail.data);
	}
	list_show(app, &m, "This workspace has no sessions yet.");
}

static void session_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	json_object *session = json_at(reply, "data");
	if (!json_str(session, "id"))
		return transcript_error(&app->transcript, "That is not a session's ID.");
	follow_join(app, session);
	transcript_note(&app->transcript, "Session %s", json_str(session, "id"));
}

void command_sessions(struct app *app, const char *argument)
{
	if (*argument) {
		AUTO(mem) char *path = api_session_path(argument, "");
		return app_call(app, (struct app_call){ path, .on_reply = session_on_reply });
	}
	AUTO(buf) struct buf path = { 0 };
	buf_add_str(&path, "/api/session?kind=chat&limit=" SESSIONS_LISTED);
	api_add_query(&path, "directory", json_str(app->invocation, "directory"));
	app_call(app, (struct app_call){ path.data, .on_reply = sessions_on_reply });
}

void command_new(struct app *app, UNUSED const char *argument)
{
	if (app->session)
		free(TAKE(app->model, xstrdup(json_str(app->session, "model"))));
	follow_leave(app);
	transcript_note(&app->transcript, "New session. /sessions lists the others.");
}
