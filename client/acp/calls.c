/* Tool calls as an editor is shown them. */
#include "client/acp/calls.h"

#include "client/stdio/content.h"
#include "common/path.h"
#include "common/text.h"

/* clang-format off */
static const struct look {
	const char *tool, *kind;
	const char *subject; /* the argument that names a call until the daemon has */
} looks[] = {
	{ "shell", "execute", "command" },
	{ "bg", "execute", "action" },
	{ "read", "read", "filePath" },
	{ "list", "read", "path" },
	{ "skill", "read", "name" },
	{ "write", "edit", "filePath" },
	{ "edit", "edit", "filePath" },
	{ "apply_patch", "edit", NULL },
	{ "report_write", "edit", "name" },
	{ "grep", "search", "pattern" },
	{ "glob", "search", "pattern" },
	{ "lsp", "search", "filePath" },
	{ "webfetch", "fetch", "url" },
	{ "todo", "think", NULL },
	{ "goal", "think", NULL },
	{ NULL, "other", NULL },
};
/* clang-format on */

static const struct look *look_of(const char *tool)
{
	const struct look *l = looks;
	while (l->tool && !str_eq(l->tool, tool))
		l++;
	return l;
}

static json_object *describe(const char *id, const char *tool, const char *subject)
{
	AUTO(buf) struct buf title = { 0 };
	bool named = subject && *subject;
	if (!named || !str_eq(tool, "shell"))
		buf_printf(&title, "%s%s", tool ?: "", named ? " " : "");
	if (named)
		text_add_visible(&title, subject, strlen(subject), "\n\t");
	return json_strings("toolCallId", id, "title", buf_str(&title), "kind", look_of(tool)->kind,
			    "name", tool);
}

json_object *calls_describe(const struct call_facts *c)
{
	return describe(c->id, c->tool, c->title);
}

static json_object *append(json_object *call, const char *key, json_object *take_item)
{
	return json_push(json_at(call, key) ?: json_set(call, key, json_object_new_array()),
			 take_item);
}

void calls_add_block(json_object *call, json_object *take_block)
{
	json_set(append(call, "content", json_strings("type", "content")), "content", take_block);
}

/* The lines of a hunk but for those that only the other side has. */
static json_object *side_of(json_object *hunk, char other)
{
	AUTO(buf) struct buf text = { 0 };
	JSON_EACH (item, json_at(hunk, "lines")) {
		const char *line = json_object_get_string(item) ?: "";
		if (*line && *line != other)
			buf_add_str(&text, line + 1);
	}
	return json_new_text(buf_str(&text), text.size);
}

void calls_add_hunks(const struct session *s, json_object *call, json_object *hunks)
{
	JSON_EACH (hunk, hunks) {
		const char *remark = json_str(hunk, "remark");
		const char *old_path = json_str(hunk, "oldPath"),
			   *new_path = json_str(hunk, "newPath");
		if (remark) {
			calls_add_block(call, content_text(remark, strlen(remark)));
			continue;
		}
		if (!json_at(hunk, "lines"))
			continue;
		AUTO(mem) char *path = path_clean(s->directory, new_path ?: old_path ?: "");
		if (new_path)
			json_set_int(append(call, "locations", json_strings("path", path)), "line",
				     json_int(hunk, "newStart", 0));
		json_object *diff =
			append(call, "content", json_strings("type", "diff", "path", path));
		json_set(diff, "oldText", old_path ? side_of(hunk, '+') : NULL);
		json_set(diff, "newText", side_of(hunk, '-'));
	}
}

void calls_announce(struct session *s, json_object *part)
{
	const char *tool = json_str(part, "name"), *argument = look_of(tool)->subject;
	json_object *input = json_at(part, "input");
	json_object *call =
		describe(json_str(part, "id"), tool, argument ? json_str(input, argument) : NULL);
	json_set_str(call, "status", "pending");
	json_set(call, "rawInput", json_object_get(input));
	if (json_str(input, "filePath")) {
		AUTO(mem) char *path = path_clean(s->directory, json_str(input, "filePath"));
		append(call, "locations", json_strings("path", path));
	}
	session_update(s, "tool_call", call);
}

void calls_show_status(struct session *s, const char *id, const char *status)
{
	session_update(s, "tool_call_update", json_strings("toolCallId", id, "status", status));
}

void calls_finish(struct session *s, const struct session_event *result, struct call_facts facts)
{
	bool good = result->call.completed && !facts.exit;
	json_object *call = json_strings("toolCallId", result->call.id, "status",
					 good ? "completed" : "failed");
	calls_add_hunks(s, call, facts.hunks);
	JSON_EACH (part, result->parts) {
		const char *text = json_str(part, "text");
		calls_add_block(call, text ? content_verbatim(text) : content_of_part(part));
	}
	json_object *raw = json_set(call, "rawOutput", json_strings("status", result->call.status));
	if (facts.exited)
		json_set_int(raw, "exit", facts.exit);
	session_update(s, "tool_call_update", call);
}
