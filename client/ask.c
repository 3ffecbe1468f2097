/* Reading a permission request, and laying it out as plain text. */
#include "client/ask.h"

#include "client/say.h"
#include "common/mem.h"

#include <strings.h>

bool ask_offers_always(json_object *request)
{
	return json_count(json_at(request, "always")) > 0;
}

/* A request from a daemon that sends no fields still shows all that it holds. */
static json_object *unworded_fields(json_object *request)
{
	static const char *const keys[] = { "title", "patterns", "preview", "reason", "always" };
	json_object *fields = json_object_new_array();
	for (size_t i = 0; i < COUNT(keys); i++) {
		json_object *value = json_at(request, keys[i]);
		JSON_MEMBERS (name, member, value)
			json_push(fields,
				  json_strings("kind", str_eq(name, "diff") ? "subject" : "text",
					       "label", name, "text",
					       json_object_get_string(member)));
		JSON_EACH (item, value)
			json_push(fields, json_strings("label", keys[i], "text",
						       json_object_get_string(item)));
		if (json_str(request, keys[i]))
			json_push(fields,
				  json_strings("kind", i ? "text" : "subject", "label", keys[i],
					       "text", json_str(request, keys[i])));
	}
	return fields;
}

const char *ask_question(json_object *request)
{
	return json_str(request, "question") ?: "Allow this call?";
}

void ask_each_field(json_object *request, void (*visit)(void *data, const struct ask_field *f),
		    void *data)
{
	AUTO(json)
	json_object *fields =
		json_object_get(json_at(request, "fields")) ?: unworded_fields(request);
	const char *previous = NULL;
	JSON_EACH (field, fields) {
		const char *kind = json_str(field, "kind"), *label = json_str(field, "label") ?: "";
		visit(data, &(struct ask_field){
				    .kind = str_eq(kind, "subject")  ? FIELD_SUBJECT
					    : str_eq(kind, "diff")   ? FIELD_DIFF
					    : str_eq(kind, "detail") ? FIELD_DETAIL
								     : FIELD_TEXT,
				    .label = str_eq(label, previous) ? "" : label,
				    .text = json_str(field, "text") ?: "",
				    .pieces = json_at(field, "pieces"),
				    .hunks = json_at(field, "hunks"),
			    });
		previous = label;
	}
}

static void add_labelled(struct buf *out, const char *label, const char *text)
{
	AUTO(mem) char *start = xformat("%s%s", label, *label ? ":" : "");
	add_line(out, "  %-8s %s", start, text);
}

/* Plain text cannot mark a piece of the subject, so it lists those that are less than the whole. */
void ask_add_field(void *out, const struct ask_field *f)
{
	if (f->kind != FIELD_SUBJECT && f->kind != FIELD_DIFF)
		return add_labelled(out, f->label, f->text);
	add_block(out, "  | ", f->text);
	JSON_EACH (piece, f->pieces)
		if (piece_index % 2 && !str_eq(json_object_get_string(piece), f->text))
			add_labelled(out, piece_index == 1 ? "for" : "",
				     json_object_get_string(piece) ?: "");
}

void ask_explain(struct buf *out, json_object *request)
{
	add_line(out, "zuno: %s (%s)", ask_question(request), json_str(request, "tool") ?: "");
	ask_each_field(request, ask_add_field, out);
}

void ask_describe(struct buf *out, json_object *request)
{
	ask_explain(out, request);
	buf_printf(out, "Allow? y = once, %sn = no [y/%sN] ",
		   ask_offers_always(request) ? "a = always in this session, " : "",
		   ask_offers_always(request) ? "a/" : "");
}

const char *ask_reply_for(json_object *request, const char *line)
{
	static const struct {
		const char *word, *reply;
	} answers[] = {
		{ "y", "once" },	{ "yes", "once" }, { "once", "once" }, { "a", "always" },
		{ "always", "always" }, { "n", "reject" }, { "no", "reject" }, { "", "reject" },
	};
	for (size_t i = 0; i < COUNT(answers); i++)
		if (strcasecmp(line, answers[i].word) == 0 &&
		    (ask_offers_always(request) || !str_eq(answers[i].reply, "always")))
			return answers[i].reply;
	return NULL;
}
