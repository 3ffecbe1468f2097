/* The steps by which changes to files become visible, and taking them back. */
#include "daemon/files/commit_step.h"

#include "common/draft.h"
#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/drafts.h"

#include <assert.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/vfs.h>

enum { ATOMIC_WRITE_MAX = 4096 };

struct step *steps_add(struct steps *all, enum step_kind kind, const char *path, int take_directory,
		       const char *name)
{
	struct step *s = PUSH(all->items, all->count);
	for (; s > all->items && s[-1].kind > kind; s--)
		*s = s[-1];
	*s = (struct step){ .kind = kind,
			    .path = xstrdup(path),
			    .directory = take_directory,
			    .file = -1,
			    .name = xstrdup(name) };
	return s;
}

/* No kill can cut a single write within one page, and it costs far less than a new inode. */
bool step_is_one_write(struct slice old, struct slice new)
{
	return old.size <= new.size &&new.size <= ATOMIC_WRITE_MAX;
}

static bool write_range(int fd, struct slice content, size_t start, size_t end)
{
	return start >= end || (lseek(fd, (off_t)start, SEEK_SET) >= 0 &&
				file_write_all(fd, content.data + start, end - start));
}

/* Makes a file that holds `from`, or a mix of the two, start with `to`. Growing it first finds a
 * full disk before any byte is lost. Recovery knows the states that this order can leave. */
static bool rewrite(int fd, struct slice from, struct slice to)
{
	struct stat st;
	size_t head, tail;
	if (step_is_one_write(from, to))
		return write_range(fd, to, 0, to.size);
	slice_common(from, to, &head, &tail);
	return fstat(fd, &st) == 0 && write_range(fd, to, st.st_size, to.size) &&
	       write_range(fd, to, head, MIN(from.size, to.size));
}

/* Where old blocks are copied on write, as in Btrfs or ZFS, both the change and its undoing take
 * space, and the disk could fill up half way through either. Sets errno. */
static bool has_room_to_overwrite(const struct step *s)
{
	struct statfs fs;
	if (step_is_one_write(s->old, s->new) || fstatfs(s->file, &fs) < 0 || !fs.f_blocks ||
	    fs.f_type == EXT4_SUPER_MAGIC || fs.f_type == TMPFS_MAGIC)
		return true;
	errno = ENOSPC;
	return (uint64_t)fs.f_bavail * fs.f_bsize >= 2 * MAX(s->old.size, s->new.size);
}

static bool overwrite(struct step *s, int progress)
{
	if (!has_room_to_overwrite(s) || (progress >= 0 && !file_write_all(progress, "+", 1)))
		return false;
	s->taken = true;
	return rewrite(s->file, s->old, s->new) && file_sync(s->file);
}

/* Cuts the file to size, and gives it back the set-ID bits that the write has cleared. */
static bool cut(const struct step *s, size_t size)
{
	struct stat st;
	bool done = (fstat(s->file, &st) == 0 && (size_t)st.st_size == size) ||
		    (ftruncate(s->file, (off_t)size) == 0 && file_sync(s->file));
	if (s->mode & (S_ISUID | S_ISGID))
		fchmod(s->file, s->mode & ALLPERMS);
	return done;
}

static bool take(struct step *s, int progress)
{
	switch (s->kind) {
	case STEP_CREATE:
		return (s->taken = draft_place(s->directory, s->draft, s->name, DRAFT_CREATE));
	case STEP_REPLACE:
		return (s->taken = draft_place(s->directory, s->draft, s->name, DRAFT_REPLACE));
	case STEP_REMOVE:
		return (s->taken = draft_place(s->directory, s->name, s->backup, DRAFT_REPLACE));
	default:
		return overwrite(s, progress);
	}
}

bool steps_take(struct steps *all, int progress, struct err *e)
{
	for (size_t i = 0; i < all->count; i++) {
		struct step *s = &all->items[i];
		if (!s->taken && !s->left && !take(s, progress))
			return fail(e, ERR_IO, errno, "cannot %s %s",
				    s->kind == STEP_REMOVE ? "remove" : "write", s->path);
	}
	return true;
}

bool steps_finish(const struct steps *all, struct err *e)
{
	bool whole = true;
	for (size_t i = 0; i < all->count; i++) {
		const struct step *s = &all->items[i];
		assert(s->taken || s->left);
		if (s->kind == STEP_OVERWRITE && !s->left && !cut(s, s->new.size))
			whole = fail(e, ERR_IO, errno,
				     "the change was made, but %s still has its old length",
				     s->path);
	}
	return whole;
}

static bool take_back(const struct step *s)
{
	switch (s->kind) {
	case STEP_CREATE:
		return unlinkat(s->directory, s->name, 0) == 0;
	case STEP_REPLACE:
		return draft_place(s->directory, s->backup, s->name, DRAFT_REPLACE);
	case STEP_REMOVE:
		return draft_place(s->directory, s->backup, s->name, DRAFT_CREATE);
	default:
		return rewrite(s->file, s->new, s->old) && file_sync(s->file) &&
		       cut(s, s->old.size);
	}
}

bool steps_take_back(struct steps *all, struct err *e)
{
	bool whole = true;
	for (size_t i = all->count; i-- > 0;) {
		struct step *s = &all->items[i];
		if (!s->taken || s->left || take_back(s))
			continue;
		/* The backup is all that is left of its file. */
		whole = fail_in(e, "%s could not be put back as it was%s%s", s->path,
				s->backup ? ", and lies beside it as " : "", s->backup ?: "");
		drop_draft(&s->backup);
	}
	return whole;
}

void steps_sync(const struct steps *all)
{
	struct stat last = { 0 }, st;
	for (size_t i = 0; i < all->count; i++) {
		int directory = all->items[i].directory;
		if (fstat(directory, &st) < 0 || file_is_same(&st, &last))
			continue;
		file_sync_directory(directory, ".");
		last = st;
	}
}

void drop_steps(struct steps *all)
{
	while (all->count) {
		struct step *s = &all->items[--all->count];
		draft_discard(s->directory, &s->draft);
		draft_discard(s->directory, &s->backup);
		drop_fd(&s->directory);
		drop_fd(&s->file);
		free(s->name);
		free(s->path);
	}
	free(TAKE(all->items, NULL));
}
