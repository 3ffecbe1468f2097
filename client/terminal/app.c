/* The interactive client's calls to the daemon, and what is derived from its state. */
#include "client/terminal/app.h"

#include "common/mem.h"

struct open_call {
	LIST_ENTRY(open_call) link;
	struct app *app;
	struct app_call call;
	struct api_request *request;
};

static void call_close(struct open_call *open)
{
	LIST_REMOVE(open, link);
	open->app->awaited -= !open->call.aside;
	api_close(open->request);
	drop_json(&open->call.take_body);
	free(open);
}

static void call_on_done(void *data, json_object *reply, const struct err *e)
{
	struct open_call *open = data;
	struct app *app = open->app;
	struct app_call c = open->call;
	AUTO(json) json_object *body = json_object_get(c.take_body);
	call_close(open);
	if (!e && c.on_reply)
		c.on_reply(app, reply, body);
	else if (e && c.on_failure)
		c.on_failure(app, e, body);
	else if (e)
		transcript_error(&app->transcript, e->msg);
}

void app_call(struct app *app, struct app_call c)
{
	static const struct api_ops ops = { .on_done = call_on_done };
	struct open_call *open = NEW(struct open_call);
	*open = (struct open_call){ .app = app, .call = c };
	LIST_INSERT_HEAD(&app->calls, open, link);
	app->awaited += !c.aside;
	AUTO(mem)
	char *path = str_after(c.route, "/api") ? xstrdup(c.route)
						: api_session_path(app_session_id(app), c.route);
	open->request = api_start(c.passive ? &app->passive : &app->api,
				  c.take_body ? "POST" : "GET", path, c.take_body, &ops, open);
}

void app_cancel_calls(struct app *app, bool only_passive)
{
	for (struct open_call *open = LIST_FIRST(&app->calls), *next; open; open = next) {
		next = LIST_NEXT(open, link);
		if (open->call.passive || !only_passive)
			call_close(open);
	}
}

json_object *app_body(const struct app *app, json_object *take_body)
{
	json_object *body = take_body ?: json_object_new_object();
	json_set(body, "invocation", json_object_get(app->invocation));
	if (app->args->values[OPT_AUTO])
		json_set_str(body, "asks", "auto");
	return body;
}

struct app_call app_preflight(const struct app *app, const char *agent, const char *model)
{
	if (!app->session) {
		agent = agent ?: json_str(app->preflight, "agent");
		model = model ?: app->model;
	}
	return (struct app_call){
		.route = app->session ? "/preflight" : "/api/preflight",
		.take_body = app_body(app, json_strings("agent", agent, "model", model)),
	};
}

void app_adopt_preflight(struct app *app, json_object *preflight)
{
	json_object_put(TAKE(app->preflight, json_object_get(preflight)));
	if (!json_flag(preflight, "readOnly"))
		free(TAKE(app->work_agent, xstrdup(json_str(preflight, "agent"))));
	JSON_EACH (warning, json_at(preflight, "warnings"))
		transcript_warn(&app->transcript, json_object_get_string(warning));
	transcript_warn(&app->transcript, json_str(preflight, "modelError"));
}

void app_enter(struct app *app, const char *text, const char *delivery)
{
	json_push(app->lines, json_strings("text", text, "delivery", delivery));
}

void app_restore(struct app *app, const char *text)
{
	if (editor_is_empty(app->editor))
		editor_replace(app->editor, 0, text);
}

void app_show_menu(struct app *app, struct menu *take_m)
{
	AUTO(menu) struct menu m = TAKE(*take_m, (struct menu){ 0 });
	if (app->menu.guarded)
		return transcript_note(&app->transcript, "Answer the open request first.");
	drop_menu(&app->menu);
	app->menu = TAKE(m, (struct menu){ 0 });
}

const char *app_session_id(const struct app *app)
{
	return json_str(app->session, "id");
}

bool app_is_busy(const struct app *app)
{
	return app->turn || json_count(app->outbox) || app->transcript.own_command;
}

struct typing app_typing(const struct app *app)
{
	return (struct typing){ uv_now(uv_default_loop()), app->typed_ms,
				.has_draft = !editor_is_empty(app->editor) };
}

void drop_app(struct app *app)
{
	drop_api(&app->api);
	drop_api(&app->passive);
	drop_json(&app->invocation);
	drop_json(&app->preflight);
	free(app->model);
	free(app->work_agent);
	free(app->printed_status);
	drop_json(&app->session);
	drop_json(&app->asks);
	drop_json(&app->outbox);
	drop_json(&app->lines);
	drop_keys(&app->keys);
	drop_editor(&app->editor);
	drop_menu(&app->menu);
	drop_transcript(&app->transcript);
	drop_strv(&app->suggestions);
}
