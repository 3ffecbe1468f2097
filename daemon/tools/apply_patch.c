/* The `apply_patch` tool: adds, updates, moves and deletes files, all or none. */
#include "common/mem.h"
#include "daemon/call/file_changes.h"
#include "daemon/format/edit/hunks.h"

struct pinned_patch {
	struct patch patch;
	struct ends {
		struct file_change *file, *destination;
	} * ends; /* one for each of the patch's files */
};

static bool add(const struct patch_file *p, struct file_change *f, struct err *e)
{
	AUTO(buf) struct buf content = { 0 };
	return hunks_apply(slice_of(""), p, &content, e) &&
	       change_rewrite(f, slice_of_buf(&content), e);
}

static bool move(struct file_change *from, struct file_change *to, struct err *e)
{
	const struct file_change *origin = from->before.exists ? from : from->moved_from;
	from->moved_from = NULL;
	to->moved_from = to->before.exists ? NULL : origin;
	return change_overwrite(to, slice_of_buf(&from->after.content), e) &&
	       change_remove(from, e);
}

static bool update(const struct patch_file *p, const struct ends *ends, struct err *e)
{
	struct slice content;
	struct buf patched;
	if (!change_content(ends->file, &content, e))
		return false;
	if (!hunks_apply(content, p, &patched, e))
		return fail_in(e, "%s", ends->file->path->path);
	change_set(ends->file, patched);
	return ends->destination == ends->file || move(ends->file, ends->destination, e);
}

/* A unified diff spells out what it deletes, which must be all that is there. */
static bool remove_file(const struct patch_file *p, const struct ends *ends, struct err *e)
{
	if (p->count && !update(p, ends, e))
		return false;
	if (p->count && slice_skip_bom(slice_of_buf(&ends->file->after.content)).size)
		return fail(e, ERR_CONFLICT, 0, "%s holds more than the patch deletes",
			    ends->file->path->path);
	return change_remove(ends->file, e);
}

static bool compose_file(const struct patch_file *p, const struct ends *ends, struct err *e)
{
	if (p->action == PATCH_ADD)
		return add(p, ends->file, e);
	return p->action == PATCH_UPDATE ? update(p, ends, e) : remove_file(p, ends, e);
}

static bool compose(struct changes *set, struct buf *report, struct err *e)
{
	static const char marks[] = {
		[PATCH_ADD] = 'A', [PATCH_UPDATE] = 'M', [PATCH_DELETE] = 'D'
	};
	const struct pinned_patch *pinned = set->data;
	buf_add_str(report, "Applied the patch:");
	for (size_t i = 0; i < pinned->patch.count; i++) {
		const struct patch_file *p = &pinned->patch.files[i];
		const struct ends *ends = &pinned->ends[i];
		if (!compose_file(p, ends, e))
			return fail_in(e, "no file was changed");
		buf_printf(report, "\n%c %s", marks[p->action], pinned_title(ends->file->path));
		if (ends->destination != ends->file)
			buf_printf(report, " -> %s", pinned_title(ends->destination->path));
	}
	return true;
}

static void release(void *data)
{
	struct pinned_patch *pinned = data;
	drop_patch(&pinned->patch);
	free(pinned->ends);
	free(pinned);
}

static bool plan(struct call *c, struct err *e)
{
	static const struct changes_ops ops = { compose, release };
	struct pinned_patch *pinned = NEW(struct pinned_patch);
	struct changes *set = changes_begin(c, &ops, pinned);
	if (!patch_parse(changes_argument(set, "patchText"), &pinned->patch, e))
		return false;
	pinned->ends = xalloc(pinned->patch.count * sizeof(*pinned->ends));
	for (size_t i = 0; i < pinned->patch.count; i++) {
		const struct patch_file *p = &pinned->patch.files[i];
		struct ends *ends = &pinned->ends[i];
		enum change_kind kind = p->action == PATCH_ADD ? CHANGE_WHOLE : CHANGE_DERIVED;
		if (!changes_add(set, p->path, kind, &ends->file, e))
			return false;
		ends->destination = ends->file;
		if (p->move_to &&
		    !changes_add(set, p->move_to, CHANGE_WHOLE, &ends->destination, e))
			return false;
	}
	return changes_planned(set, e);
}

static const struct param params[] = {
	{ "patchText", PARAM_STRING, .required = true },
	{ 0 },
};

const struct tool tool_apply_patch = {
	.name = "apply_patch",
	.permission = "edit",
	.description =
		"Change several files at once: all of them or none. Takes a unified diff, or:\n"
		"*** Begin Patch\n"
		"*** Add File: PATH\n"
		"+each line of it\n"
		"*** Update File: PATH\n"
		"*** Move to: PATH (optional)\n"
		"@@ an earlier line, such as the function's first (optional)\n"
		" context, about three lines on each side\n"
		"-removed\n"
		"+added\n"
		"*** Delete File: PATH\n"
		"*** End Patch",
	.params = params,
	.plan = plan,
	CHANGES_HOOKS,
};
