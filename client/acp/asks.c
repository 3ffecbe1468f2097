/* Putting permission requests and questions to the editor's user. */
#include "client/acp/asks.h"

#include "client/acp/calls.h"
#include "client/ask.h"
#include "client/say.h"
#include "client/stdio/content.h"
#include "common/mem.h"

static json_object *read_option(json_object *request, json_object *result)
{
	json_object *outcome = json_at(result, "outcome");
	if (!str_eq(json_str(outcome, "outcome"), "selected"))
		return NULL;
	const char *reply = ask_reply_for(request, json_str(outcome, "optionId") ?: "");
	return reply ? json_strings("reply", reply) : NULL;
}

static void add_option(json_object *list, const char *reply, const char *kind, const char *name)
{
	json_push(list, json_strings("optionId", reply, "kind", kind, "name", name));
}

static json_object *options_for(json_object *request)
{
	json_object *list = json_object_new_array();
	add_option(list, "once", "allow_once", "Allow once");
	if (ask_offers_always(request)) {
		AUTO(buf) struct buf name = { 0 };
		JSON_EACH (pattern, json_at(request, "always"))
			add_visible(&name, "%s%s", name.size ? ", " : "Allow in this session: ",
				    json_object_get_string(pattern));
		add_option(list, "always", "allow_always", name.data);
	}
	add_option(list, "reject", "reject_once", "Reject");
	return list;
}

struct layout {
	const struct session *session;
	json_object *call;
	struct buf text;
};

/* An editor has its own way to show a diff. */
static void add_field(void *data, const struct ask_field *f)
{
	struct layout *l = data;
	if (f->kind == FIELD_DIFF)
		calls_add_hunks(l->session, l->call, f->hunks);
	else
		ask_add_field(&l->text, f);
}

void asks_permission(struct session *s, struct relay *r, const struct session_event *asked)
{
	static const struct relay_form form = { "permission", "session/request_permission",
						read_option };
	json_object *request = asked->data;
	json_object *params = json_strings("sessionId", s->id);
	json_object *call = json_set(params, "toolCall", calls_describe(&asked->call));
	struct layout l = { .session = s, .call = call };
	add_line(&l.text, "%s", ask_question(request));
	ask_each_field(request, add_field, &l);
	calls_add_block(call, content_verbatim(l.text.data));
	drop_buf(&l.text);
	json_set(params, "options", options_for(request));
	relay_ask(r, &form, request, params);
}

/* A form's fields are named by the question's number. */
static json_object *read_answers(json_object *request, json_object *result)
{
	if (!str_eq(json_str(result, "action"), "accept"))
		return NULL;
	json_object *reply = json_object_new_object();
	json_object *answers = json_set(reply, "answers", json_object_new_array());
	for (size_t i = 1; i <= json_count(json_at(request, "questions")); i++) {
		AUTO(mem) char *name = xformat("%zu", i);
		AUTO(strv) struct strv picks = { 0 };
		json_object *given = json_at(json_at(result, "content"), name);
		if (given && !json_to_strv(given, &picks))
			strv_add(&picks, json_object_get_string(given));
		json_push(answers, json_from_strv(&picks));
	}
	return reply;
}

static json_object *field_for(json_object *question)
{
	json_object *choices = json_at(question, "options");
	bool several = json_count(choices) && json_flag(question, "multiple");
	json_object *field = json_strings("type", several ? "array" : "string", "title",
					  json_str(question, "question"));
	if (json_count(choices))
		json_set(several ? json_set(field, "items", json_strings("type", "string")) : field,
			 "enum", json_object_get(choices));
	return field;
}

void asks_question(struct session *s, struct relay *r, json_object *request)
{
	static const struct relay_form form = { "question", "elicitation/create", read_answers };
	if (!json_at(session_capability(s, "elicitation"), "form")) {
		relay_decline(r, form.kind, request);
		return;
	}
	json_object *fields, *params = relay_new_form("The plan depends on your answers.", &fields);
	json_set_str(params, "sessionId", s->id);
	json_set_str(params, "toolCallId", json_str(request, "callID"));
	JSON_EACH (question, json_at(request, "questions")) {
		AUTO(mem) char *name = xformat("%zu", question_index + 1);
		json_set(fields, name, field_for(question));
	}
	relay_ask(r, &form, request, params);
}
