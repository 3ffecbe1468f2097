/* The `todo` tool: a session's list of steps, which clients show. */
#include "common/mem.h"
#include "daemon/call/tool.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

enum { TODOS_MAX = 100, CONTENT_MAX = 1000 };

static bool known_status(const char *status)
{
	return str_eq(status, "pending") || str_eq(status, "in_progress") ||
	       str_eq(status, "completed");
}

static bool todo_plan(struct call *c, struct err *e)
{
	json_object *given = json_at(c->input, "todos");
	if (!json_object_is_type(given, json_type_array) || json_count(given) > TODOS_MAX)
		return fail(e, ERR_INVALID, 0, "todo: todos must be a list of up to %d steps",
			    TODOS_MAX);
	drop_json(&c->details.todos);
	json_object *todos = c->details.todos = json_object_new_array();
	size_t completed = 0;
	JSON_EACH (item, given) {
		const char *content = json_str(item, "content");
		const char *status = json_str(item, "status") ?: "pending";
		if (!content || strlen(content) > CONTENT_MAX || !known_status(status))
			return fail(
				e, ERR_INVALID, 0,
				"todo: step %zu needs a content of up to %d bytes, and a status of "
				"pending, in_progress or completed",
				item_index + 1, CONTENT_MAX);
		json_push(todos, json_strings("content", content, "status", status));
		completed += str_eq(status, "completed");
	}
	c->title = xformat("%zu of %zu done", completed, json_count(todos));
	return call_judge(c, "*", false);
}

static bool save(struct call *c, struct err *e)
{
	store_begin();
	sessions_set_plan(c->session.text, c->details.todos, NULL);
	buf_add_str(&c->output, c->title);
	return store_commit(e);
}

const struct tool tool_todo = {
	.name = "todo",
	.permission = "todo",
	.description = "Replace the list of steps that the user sees. For work of several steps.",
	.params =
		(const struct param[]){
			{ .name = "todos",
			  .type = PARAM_JSON,
			  .required = true,
			  .schema = "{'type': 'array', 'items': {'type': 'object', 'properties': {"
				    "'content': {'type': 'string'}, 'status': {'type': 'string',"
				    "'enum': ['pending', 'in_progress', 'completed']}},"
				    "'required': ['content', 'status']}}" },
			{ 0 },
		},
	.leaves_files = true,
	.plan = todo_plan,
	.run_now = save,
};
