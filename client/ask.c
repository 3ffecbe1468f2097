/* Putting a permission request to the person at a terminal. */
#include "client/ask.h"

#include "client/say.h"

#include <strings.h>

static void add_list(struct buf *out, const char *label, json_object *items)
{
	JSON_EACH (item, items)
		add_line(out, "  %-8s%s", TAKE(label, ""), json_object_get_string(item) ?: "");
}

bool ask_offers_always(json_object *request)
{
	return json_count(json_at(request, "always")) > 0;
}

void ask_add_grounds(struct buf *out, json_object *request)
{
	add_list(out, "for:", json_at(request, "patterns"));
	if (json_str(request, "reason"))
		add_line(out, "  why:    %s", json_str(request, "reason"));
	add_list(out, "always:", json_at(request, "always"));
}

void ask_explain(struct buf *out, json_object *request)
{
	add_line(out, "zuno: approval needed (%s)", json_str(request, "permission") ?: "");
	add_block(out, "  | ", json_str(request, "preview") ?: json_str(request, "title"));
	add_block(out, "  | ", json_str(json_at(request, "preview"), "diff"));
	ask_add_grounds(out, request);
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
