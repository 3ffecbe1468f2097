/* Putting requests and questions to the user. Each stays in app->asks until the daemon says that it
 * is settled; `sent` marks one whose reply is on its way, and `answers` a question's so far. */
#include "client/terminal/asks.h"

#include "client/ask.h"
#include "client/say.h"
#include "client/terminal/ask_view.h"
#include "client/terminal/screen.h"

static void present(struct app *app);

static bool is_question(json_object *request)
{
	return json_at(request, "questions");
}

static json_object *find(json_object *requests, const char *id)
{
	JSON_EACH (request, requests)
		if (str_eq(json_str(request, "id"), id))
			return request;
	return NULL;
}

static void forget(struct app *app, json_object *gone)
{
	JSON_EACH (request, app->asks)
		if (request == gone)
			json_object_array_del_idx(app->asks, request_index, 1);
}

/* If another client was first, its reply arrives as an event. */
static void reply_on_failure(struct app *app, const struct err *e, json_object *body)
{
	json_object *request = find(app->asks, json_str(body, "id"));
	if (!request)
		return;
	json_object_object_del(request, "sent");
	json_object_object_del(request, "answers");
	if (e->kind != ERR_NOT_FOUND)
		transcript_error(&app->transcript, e->msg);
	present(app);
}

static void send_reply(struct app *app, json_object *request, json_object *take_body)
{
	AUTO(buf) struct buf route = { 0 };
	buf_add_str(&route, is_question(request) ? "/question/" : "/permission/");
	api_add_escaped(&route, json_str(request, "id"));
	buf_add_str(&route, "/reply");
	json_set_bool(request, "sent", true);
	json_set_str(take_body, "id", json_str(request, "id"));
	app_call(app, (struct app_call){ route.data, take_body, .aside = true,
					 .on_failure = reply_on_failure });
}

static void permission_on_pick(struct app *app, const struct choice *c, const char *text)
{
	AUTO(json) json_object *request = json_object_get(app->menu.subject);
	json_object *body = json_strings("reply", c->value, "message", text);
	drop_menu(&app->menu);
	send_reply(app, request, body);
	present(app);
}

static void describe_permission(const struct menu *m, struct buf *rows, size_t width)
{
	ask_view_add(rows, m->subject, width);
	buf_add_char(rows, '\n');
}

static void open_permission(struct menu *m, json_object *request)
{
	m->describe = describe_permission;
	m->on_pick = permission_on_pick;
	m->no_default = true;
	menu_add(m, "yes", "Yes, once", "once");
	if (ask_offers_always(request))
		menu_add(m, "always", "Always, in this session", "always");
	menu_add(m, "no", "No", "reject");
	menu_add(m, "tell", "No, and tell the model why", "reject")->takes_text = true;
}

static json_object *current_question(json_object *request)
{
	return json_object_array_get_idx(json_at(request, "questions"),
					 json_count(json_at(request, "answers")));
}

static void question_on_pick(struct app *app, const struct choice *picked, const char *text)
{
	AUTO(json) json_object *request = json_object_get(app->menu.subject);
	json_object *answers = json_at(request, "answers")
				       ?: json_set(request, "answers", json_object_new_array());
	json_object *answer = json_push(answers, json_object_new_array());
	for (const struct choice *c = app->menu.choices; c < app->menu.choices + app->menu.count;
	     c++)
		if (c->ticked)
			json_push(answer, json_object_new_string(c->value));
	if (text || (picked->value && !json_count(answer)))
		json_push(answer, json_object_new_string(text ?: picked->value));
	bool declined = !text && !picked->value;
	drop_menu(&app->menu);
	if (declined) {
		send_reply(app, request, json_strings("reply", "reject"));
	} else if (!current_question(request)) {
		json_object *body = json_object_new_object();
		json_set(body, "answers", json_object_get(answers));
		send_reply(app, request, body);
	}
	present(app);
}

static void describe_question(const struct menu *m, struct buf *rows, size_t width)
{
	size_t count = json_count(json_at(m->subject, "questions"));
	AUTO(buf) struct buf text = { 0 };
	buf_add_str(&text, BOLD);
	add_lines(&text, json_str(current_question(m->subject), "question"));
	if (count > 1)
		buf_printf(&text, DIM "  (%zu of %zu)",
			   json_count(json_at(m->subject, "answers")) + 1, count);
	layout_wrap(rows, text.data, width, (struct margins){ NOTICE "? " PLAIN, "  ", true });
}

static void open_question(struct menu *m, json_object *request)
{
	json_object *question = current_question(request);
	m->describe = describe_question;
	m->on_pick = question_on_pick;
	JSON_EACH (option, json_at(question, "options")) {
		const char *value = json_object_get_string(option) ?: "";
		AUTO(buf) struct buf label = { 0 };
		add_visible(&label, "%s ", value);
		menu_add(m, NULL, label.data, value)->tickable = json_flag(question, "multiple");
	}
	menu_add(m, "other", "Write another answer", NULL)->takes_text = true;
	menu_add(m, "skip", "Skip: let the model decide", NULL);
}

/* Makes the menu show the oldest request that awaits an answer. */
static void present(struct app *app)
{
	json_object *next = NULL;
	JSON_EACH (request, app->asks)
		if (!next && !json_flag(request, "sent"))
			next = request;
	if (app->menu.guarded && app->menu.subject == next)
		return;
	if (next || app->menu.guarded)
		drop_menu(&app->menu);
	if (!next)
		return;
	app->menu = (struct menu){ .subject = json_object_get(next), .guarded = true };
	(is_question(next) ? open_question : open_permission)(&app->menu, next);
	if (!json_at(next, "answers"))
		screen_bell();
}

static void add(struct app *app, json_object *request)
{
	const char *id = json_str(request, "id");
	if (!id || find(app->asks, id) || json_flag(request, "abandoned") ||
	    (is_question(request) && !json_count(json_at(request, "questions"))))
		return;
	json_push(app->asks, json_object_get(request));
	/* The daemon does this itself for the turns that we began. */
	if (app->args->values[OPT_AUTO] && !is_question(request) &&
	    !json_flag(request, "humanOnly"))
		send_reply(app, request, json_strings("reply", "once"));
}

void asks_load(struct app *app, json_object *pending, bool questions)
{
	for (size_t i = json_count(app->asks); i--;) {
		json_object *request = json_object_array_get_idx(app->asks, i);
		json_object *still = find(pending, json_str(request, "id"));
		if (is_question(request) == questions && (!still || json_flag(still, "abandoned")))
			forget(app, request);
	}
	JSON_EACH (request, pending)
		add(app, request);
	present(app);
}

static void note_reply(struct app *app, json_object *request, json_object *response)
{
	const char *reply = json_str(response, "reply");
	const char *where =
		json_flag(request, "sent") || !str_eq(json_str(response, "source"), "client")
			? ""
			: " in another client";
	AUTO(strv) struct strv patterns = { 0 };
	json_to_strv(json_at(request, str_eq(reply, "always") ? "always" : "patterns"), &patterns);
	AUTO(mem) char *pieces = strv_join(&patterns, ", ");
	if (is_question(request) && *where)
		transcript_note(&app->transcript, "Answered%s.", where);
	else if (!is_question(request))
		transcript_note(&app->transcript, "%s%s: %.200s",
				str_eq(reply, "reject")	  ? "Rejected"
				: str_eq(reply, "always") ? "Allowed for this session"
							  : "Allowed once",
				where, pieces);
}

void asks_event(struct app *app, const struct session_event *ev)
{
	json_object *request = find(app->asks, json_str(ev->data, "id"));
	if (request && ev->kind == EVENT_REPLIED)
		note_reply(app, request, json_at(ev->data, "response"));
	if (ev->kind == EVENT_PERMISSION_ASKED || ev->kind == EVENT_QUESTION_ASKED)
		add(app, ev->data);
	else if (ev->kind == EVENT_REPLIED || ev->kind == EVENT_ABANDONED)
		forget(app, request);
	else
		return;
	present(app);
}

void asks_clear(struct app *app)
{
	json_object_put(TAKE(app->asks, json_object_new_array()));
	present(app);
}
