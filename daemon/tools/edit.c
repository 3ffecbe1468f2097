/* The `edit` tool: replaces a string in a file. */
#include "daemon/call/file_changes.h"
#include "daemon/format/edit/replace.h"

static struct replacement replacement_of(const struct changes *set)
{
	return (struct replacement){ changes_argument(set, "oldString"),
				     changes_argument(set, "newString"),
				     json_flag(set->call->input, "replaceAll") };
}

static bool compose(struct changes *set, struct buf *report, struct err *e)
{
	struct file_change *f = set->files[0];
	struct replacement r = replacement_of(set);
	if (!r.sought.size) {
		buf_printf(report, "Created %s.", pinned_title(f->path));
		return !slice_skip_bom(slice_of_buf(&f->before.content)).size
			       ? change_rewrite(f, r.text, e)
			       : fail(e, ERR_INVALID, 0,
				      "oldString is empty, but %s is not; give the text to replace",
				      f->path->path);
	}
	struct slice content;
	struct buf edited;
	size_t count;
	if (!change_content(f, &content, e))
		return false;
	if (!replace_text(content, &r, &edited, &count, e))
		return fail_in(e, "%s", f->path->path);
	change_set(f, edited);
	buf_printf(report, "Edited %s (%zu replacement%s).", pinned_title(f->path), count,
		   count == 1 ? "" : "s");
	return true;
}

static bool plan(struct call *c, struct err *e)
{
	static const struct changes_ops ops = { .compose = compose };
	struct changes *set = changes_begin(c, &ops, NULL);
	struct replacement r = replacement_of(set);
	struct file_change *f;
	if (slice_eq(r.sought, r.text))
		return fail(e, ERR_INVALID, 0, "oldString and newString are the same");
	return changes_add(set, json_str(c->input, "filePath"), CHANGE_DERIVED, &f, e) &&
	       changes_planned(set, e);
}

static const struct param params[] = {
	{ "filePath", PARAM_STRING, true, .description = FILE_PATH_HELP },
	{ "oldString", PARAM_STRING, true, .binary = true,
	  .description = "The exact text, indentation included, without `read`'s line numbers" },
	{ "newString", PARAM_STRING, true, .binary = true },
	{ "replaceAll", PARAM_BOOLEAN, .description = "Replace every occurrence" },
	{ 0 },
};

const struct tool tool_edit = {
	.name = "edit",
	.permission = "edit",
	.description =
		"Replace oldString, which must occur exactly once, with newString. The "
		"file's line endings and all other bytes are kept for you. New text is UTF-8.",
	.params = params,
	.plan = plan,
	CHANGES_HOOKS,
};
