/* The `question` tool. */
#include "daemon/tools/question.h"

#include "common/mem.h"
#include "daemon/call/tool.h"

enum { QUESTIONS_MAX = 8, OPTIONS_MAX = 16 };

struct question {
	struct pending pending;
	struct call *call;
};

bool question_read_reply(json_object *request, json_object *body, json_object **out, struct err *e)
{
	if (str_eq(json_str(body, "reply"), "reject"))
		return true;
	size_t expected = json_count(json_at(request, "questions"));
	json_object *answers = *out = json_object_new_array();
	JSON_EACH (answer, json_at(body, "answers")) {
		AUTO(strv) struct strv picks = { 0 };
		if (json_object_is_type(answer, json_type_string))
			strv_add(&picks, json_object_get_string(answer));
		else if (!json_to_strv(answer, &picks))
			break;
		json_push(answers, json_from_strv(&picks));
	}
	if (json_count(answers) == expected && json_count(json_at(body, "answers")) == expected)
		return true;
	return fail(e, ERR_INVALID, 0,
		    "\"answers\" must hold a string or a list of strings for each of the %zu "
		    "question(s); or send {\"reply\": \"reject\"}",
		    expected);
}

void question_add_answers(json_object *request, json_object *answers, struct buf *out)
{
	buf_add_str(out, answers ? "The user answered:\n"
				 : "The user declined to answer. Take a safe default and say so.");
	JSON_EACH (answer, answers) {
		json_object *asked =
			json_object_array_get_idx(json_at(request, "questions"), answer_index);
		buf_printf(out, "- %s %s\n", json_str(asked, "question"), json_text(answer, NULL));
	}
}

/* Rebuilds the questions from their known members. An option may also be {label}. */
static bool read_questions(json_object *given, json_object *out)
{
	JSON_EACH (item, given) {
		json_object *question =
			json_push(out, json_strings("question", json_str(item, "question")));
		json_object *options = json_set(question, "options", json_object_new_array());
		json_set_bool(question, "multiple", json_flag(item, "multiple"));
		JSON_EACH (option, json_at(item, "options")) {
			const char *label = json_object_is_type(option, json_type_string)
						    ? json_object_get_string(option)
						    : json_str(option, "label");
			if (!label)
				return false;
			json_push(options, json_new_text(label, strlen(label)));
		}
		if (!json_at(question, "question") || json_count(options) > OPTIONS_MAX)
			return false;
	}
	return json_count(out) && json_count(out) <= QUESTIONS_MAX;
}

static bool question_plan(struct call *c, struct err *e)
{
	drop_json(&c->details.questions);
	json_object *questions = c->details.questions = json_object_new_array();
	if (!read_questions(json_at(c->input, "questions"), questions))
		return fail(
			e, ERR_INVALID, 0,
			"question: give 1 to %d questions, each {question, options} with up to %d "
			"options as strings",
			QUESTIONS_MAX, OPTIONS_MAX);
	if (c->asker->policy == ASK_REFUSE)
		return fail(e, ERR_DENIED, 0,
			    "nobody is here to ask. Take a safe default and say so");
	c->title = xstrdup(json_str(json_object_array_get_idx(questions, 0), "question"));
	return call_judge(c, "*", false);
}

static void question_on_response(struct pending *p, json_object *request, const struct response *r)
{
	struct call *c = OWNER(p, struct question, pending)->call;
	question_add_answers(request, r->answers, &c->output);
	call_complete(c);
}

static void question_run(struct call *c)
{
	struct question *q = c->state = NEW(struct question);
	*q = (struct question){ { KIND_QUESTION, .on_response = question_on_response }, c };
	AUTO(json)
	json_object *body = pending_body("que", c->asker, json_strings("callID", c->id.text));
	json_set(body, "questions", json_object_get(c->details.questions));
	struct err e;
	if (!pending_start(&q->pending, body, &e))
		call_fail(c, &e);
}

static void question_cancel(struct call *c)
{
	pending_leave(&((struct question *)c->state)->pending, false);
	call_fail(c, &(struct err){ ERR_CONFLICT, .msg = "interrupted before the user answered" });
}

const struct tool tool_question = {
	.name = "question",
	.permission = "question",
	.description =
		"Ask the user to decide what the plan depends on. They pick from your options, "
		"or type their own answer.",
	.params =
		(const struct param[]){
			{ .name = "questions",
			  .type = PARAM_JSON,
			  .required = true,
			  .schema =
				  "{'type': 'array', 'items': {'type': 'object', 'properties': {"
				  "'question': {'type': 'string'},"
				  "'options': {'type': 'array', 'items': {'type': 'string'}},"
				  "'multiple': {'type': 'boolean'}}, 'required': ['question', 'options']}}" },
			{ 0 },
		},
	.leaves_files = true,
	.plan = question_plan,
	.run = question_run,
	.cancel = question_cancel,
	.release = free,
};
