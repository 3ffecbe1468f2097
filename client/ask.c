/* Putting a permission request to the person at a terminal. */
#include "client/ask.h"

#include "client/say.h"
#include "common/text.h"

#include <strings.h>

/* Every line is marked, so that none can pass for Zuno's own. */
static void add_block(struct buf *out, const char *text)
{
	while (text && *text) {
		size_t size = strcspn(text, "\n");
		buf_add_str(out, "  | ");
		text_add_visible(out, text, size, "\t");
		buf_add_char(out, '\n');
		text += size + (text[size] == '\n');
	}
}

static void add_list(struct buf *out, const char *label, json_object *items)
{
	JSON_EACH (item, items) {
		add_visible(out, "  %-8s%s", TAKE(label, ""), json_object_get_string(item) ?: "");
		buf_add_char(out, '\n');
	}
}

static bool offers_always(json_object *request)
{
	return json_count(json_at(request, "always")) > 0;
}

void ask_describe(struct buf *out, json_object *request)
{
	add_visible(out, "zuno: approval needed (%s)", json_str(request, "permission") ?: "");
	buf_add_char(out, '\n');
	add_block(out, json_str(request, "preview") ?: json_str(request, "title"));
	add_list(out, "for:", json_at(request, "patterns"));
	if (json_str(request, "reason")) {
		add_visible(out, "  why:    %s", json_str(request, "reason"));
		buf_add_char(out, '\n');
	}
	add_list(out, "always:", json_at(request, "always"));
	buf_printf(out, "Allow? y = once, %sn = no [y/%sN] ",
		   offers_always(request) ? "a = always in this session, " : "",
		   offers_always(request) ? "a/" : "");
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
		    (offers_always(request) || !str_eq(answers[i].reply, "always")))
			return answers[i].reply;
	return NULL;
}
