/* One file's change, in memory. */
#include "daemon/files/change.h"

#include "common/file.h"
#include "daemon/base/file_clock.h"
#include "daemon/format/edit/replace.h"

#include <fcntl.h>

void change_unload(struct file_change *f)
{
	drop_buf(&f->before.content);
	drop_buf(&f->after.content);
	f->before.exists = f->after.exists = f->overwritten = false;
	f->moved_from = NULL;
	f->seen = SEEN_NEVER;
}

/* What a person approved is a change to the file as it was then. */
static bool check_as_approved(const struct file_change *f, struct err *e)
{
	const struct stat *then = &f->path->st;
	return pinned_check_same(f->path, &f->st, e) &&
	       ((then->st_size == f->st.st_size &&
		 file_time(then->st_mtim) == file_time(f->st.st_mtim)) ||
		fail(e, ERR_CONFLICT, 0,
		     "%s changed while the call awaited approval; read it again", f->path->path));
}

bool change_load(struct file_change *f, const char *session, bool was_asked, struct err *e)
{
	AUTO(fd) int fd = -1;
	change_unload(f);
	f->session = session;
	if (!pinned_open(f->path, O_RDONLY, &fd, &f->st, e))
		return e->kind == ERR_NOT_FOUND && !f->path->problem;
	if (was_asked && !check_as_approved(f, e))
		return false;
	if (f->st.st_size > EDIT_SIZE_MAX)
		return fail(e, ERR_TOO_LARGE, 0,
			    "%s is over %d MiB, the most that file tools change; use `shell`",
			    f->path->path, EDIT_SIZE_MAX >> 20);
	if (!file_read_fd(fd, EDIT_SIZE_MAX, &f->before.content, e))
		return fail_in(e, "%s", f->path->path);
	f->before.exists = f->after.exists = true;
	buf_add(&f->after.content, f->before.content.data, f->before.content.size);
	struct version version = seen_version(&f->st, slice_of_buf(&f->before.content));
	f->seen = seen_check(session, f->path->path, &version);
	return true;
}

bool change_content(const struct file_change *f, struct slice *out, struct err *e)
{
	*out = slice_of_buf(&f->after.content);
	return f->after.exists || pinned_missing(f->path, e);
}

void change_set(struct file_change *f, struct buf take_content)
{
	drop_buf(&f->after.content);
	f->after = (struct file_state){ true, take_content };
}

static bool check_seen(struct file_change *f, struct err *e)
{
	return !slice_skip_bom(slice_of_buf(&f->before.content)).size || !f->after.exists ||
	       f->seen == SEEN_CURRENT ||
	       fail(e, ERR_CONFLICT, 0,
		    "%s exists, and this session has not read it; `read` it before overwriting it",
		    f->path->path);
}

static void set_whole(struct file_change *f, struct buf take_content)
{
	change_set(f, take_content);
	f->overwritten = !f->moved_from;
}

bool change_overwrite(struct file_change *f, struct slice content, struct err *e)
{
	struct buf copy = { 0 };
	if (!check_seen(f, e))
		return false;
	buf_add(&copy, content.data, content.size);
	set_whole(f, copy);
	return true;
}

bool change_rewrite(struct file_change *f, struct slice text, struct err *e)
{
	struct buf content;
	if (!check_seen(f, e))
		return false;
	if (!replace_whole(slice_of_buf(&f->after.content), text, &content, e))
		return fail_in(e, "%s", f->path->path);
	set_whole(f, content);
	return true;
}

bool change_remove(struct file_change *f, struct err *e)
{
	if (f->path->through_link)
		return fail(
			e, ERR_INVALID, 0,
			"that is a symbolic link to %s. Name the file itself, or use `shell` to "
			"move or remove the link",
			f->path->path);
	if (!f->after.exists)
		return pinned_missing(f->path, e);
	drop_buf(&f->after.content);
	f->after.exists = false;
	return true;
}

const struct file_change *change_earlier_self(const struct file_change *f)
{
	return f->moved_from && !f->moved_from->after.exists ? f->moved_from : f;
}

bool change_wrote_content(const struct file_change *f)
{
	const struct file_state *old = &change_earlier_self(f)->before;
	return f->after.exists && !(old->exists && slice_eq(slice_of_buf(&old->content),
							    slice_of_buf(&f->after.content)));
}

bool change_matters(const struct file_change *f)
{
	return f->before.exists != f->after.exists ||
	       !slice_eq(slice_of_buf(&f->before.content), slice_of_buf(&f->after.content));
}

/* An edit of a file that was never read does not make the rest of it known. */
void change_remember(const struct file_change *f, const char *session)
{
	const struct file_change *origin = f->moved_from ?: f;
	bool known = f->after.exists && (f->overwritten || origin->seen == SEEN_CURRENT);
	struct version version = seen_version(&f->st, slice_of_buf(&f->after.content));
	seen_mark(session, f->path->path, known ? &version : NULL);
}
