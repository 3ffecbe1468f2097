/* The `report_write` tool: publishes an immutable file under .zuno/reports/. */
#include "common/mem.h"
#include "daemon/call/file_changes.h"

#include <ctype.h>

enum { REPORT_NAME_MAX = 200 };

static bool compose(struct changes *set, struct buf *report, struct err *e)
{
	struct file_change *f = set->files[0];
	if (f->before.exists)
		return fail(e, ERR_CONFLICT, 0,
			    "%s already exists, and a report never changes; choose another name",
			    pinned_title(f->path));
	buf_printf(report, "Published %s", f->path->path);
	return change_overwrite(f, changes_argument(set, "content"), e);
}

static bool is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at == '/' || *at == '\\' || iscntrl((unsigned char)*at))
			return false;
	return *name && *name != '.' && strlen(name) <= REPORT_NAME_MAX;
}

static bool plan(struct call *c, struct err *e)
{
	static const struct changes_ops ops = { .compose = compose };
	const char *name = json_str(c->input, "name");
	if (!is_plain_name(name))
		return fail(e, ERR_INVALID, 0,
			    "a report's name is a file name of up to %d bytes, such as `audit.md`, "
			    "with no directory and no leading dot",
			    REPORT_NAME_MAX);
	gate_judge(&c->authority->gate, c->tool->permission, name, name, true, &c->verdict);
	AUTO(mem) char *path = xformat(".zuno/reports/%s", name);
	struct changes *set = changes_begin(c, &ops, NULL);
	struct file_change *f;
	return changes_add(set, path, CHANGE_PUBLISH, &f, e) && changes_planned(set, e);
}

static const struct param params[] = {
	{ "name", PARAM_STRING, true, .description = "A new file name, such as audit.md" },
	{ "content", PARAM_STRING, .required = true },
	{ 0 },
};

const struct tool tool_report_write = {
	.name = "report_write",
	.permission = "report_write",
	.description =
		"Publish a finished report under .zuno/reports/. It cannot be changed later.",
	.params = params,
	.leaves_files = true,
	.plan = plan,
	CHANGES_HOOKS,
};
