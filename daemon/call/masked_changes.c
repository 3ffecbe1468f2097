/* Composing a change for a caller who has seen the files only with their secrets masked. */
#include "daemon/call/masked_changes.h"

#include "daemon/mask/restore.h"
#include "daemon/permission/secret_files.h"

/* Takes back what has been composed, and starts from each file as `read` shows it. */
static void begin_masked(struct changes *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct file_change *f = set->files[i];
		struct slice before = slice_of_buf(&f->before.content);
		buf_cut(&f->after.content, 0);
		mask_range(set->call->secrets, before, 0, before.size, &f->after.content);
		f->after.exists = f->before.exists;
		f->overwritten = false;
		f->moved_from = NULL;
	}
}

static bool restore(const struct changes *set, struct file_change *f, struct err *e)
{
	AUTO(buf) struct buf content = { 0 };
	if (!restore_secrets(
		    set->call->secrets, slice_of_buf(&change_earlier_self(f)->before.content),
		    slice_of_buf(&f->after.content), secret_file_of(f->path->path), &content, e))
		return fail_in(e, "%s was not changed", f->path->path);
	change_set(f, TAKE(content, (struct buf){ 0 }));
	return true;
}

bool masked_changes_compose(struct changes *set, struct buf *report, struct err *e)
{
	struct slice name;
	bool has_mask = restore_finds_mask(NULL, set->call->input, true, &name);
	if (!set->ops->compose(set, report, e)) {
		if (e->kind != ERR_NOT_FOUND)
			return false;
		begin_masked(set);
		buf_cut(report, 0);
		if (!set->ops->compose(set, report, e))
			return false;
		if (!has_mask)
			return fail(
				e, ERR_NOT_FOUND, 0,
				"the text to replace is part of a mask; give the whole mask, or none of it");
	}
	for (size_t i = 0; has_mask && i < set->count; i++)
		if (set->files[i]->after.exists && !restore(set, set->files[i], e))
			return false;
	return true;
}
