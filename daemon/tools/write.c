/* The `write` tool: gives a file its whole content. */
#include "daemon/call/file_changes.h"

static bool compose(struct changes *set, struct buf *report, struct err *e)
{
	struct file_change *f = set->files[0];
	struct slice content = changes_argument(set, "content");
	if (!change_rewrite(f, content, e))
		return false;
	buf_printf(report, "%s %s (%zu bytes%s).", f->before.exists ? "Overwrote" : "Created",
		   pinned_title(f->path), f->after.content.size,
		   f->path->is_private ? ", in this session's private /tmp" : "");
	if (!slice_eq(content, slice_of_buf(&f->after.content)))
		buf_add_str(report,
			    " It keeps its own line endings, byte order mark and bytes that "
			    "are not UTF-8; to convert those, use `shell`.");
	return true;
}

static bool plan(struct call *c, struct err *e)
{
	static const struct changes_ops ops = { .compose = compose };
	struct changes *set = changes_begin(c, &ops, NULL);
	struct file_change *f;
	return changes_add(set, json_str(c->input, "filePath"), CHANGE_WHOLE, &f, e) &&
	       changes_planned(set, e);
}

static const struct param params[] = {
	{ "filePath", PARAM_STRING, true, .description = FILE_PATH_HELP },
	{ "content", PARAM_STRING, true, .binary = true },
	{ 0 },
};

const struct tool tool_write = {
	.name = "write",
	.permission = "edit",
	.description =
		"Create a file, with any missing directories, or replace all of one that you "
		"have read. To change part of a file, use `edit`.",
	.params = params,
	.plan = plan,
	CHANGES_HOOKS,
};
