/* Putting changes to files on the disk. Each step can be undone until all of them have worked. */
#include "daemon/tools/commit.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/drafts.h"
#include "daemon/edit/lines.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/vfs.h>

enum { ATOMIC_WRITE_MAX = 4096 };

struct step {
	enum {
		MADE_DIRECTORY,
		MADE_FILE,
		SET_ASIDE,   /* what `name` was is now `backup` */
		OVERWRITTEN, /* in place, through `fd`, and not yet cut to its new size */
	} kind;
	int fd; /* the step's own: the directory that holds the names, or the overwritten file */
	char *name, *backup;
	const struct file_change *change;
};

/* The file whose inode is overwritten to make a change. */
static const struct file_change *holder_of(const struct file_change *f)
{
	return f->before.exists ? f : f->moved_from;
}

struct journal {
	struct step *steps;
	size_t count;
	mode_t umask;
};

static void note(struct journal *j, int kind, int take_fd, const char *name, char *take_backup,
		 const struct file_change *f)
{
	*PUSH(j->steps, j->count) = (struct step){ kind, take_fd, xstrdup(name), take_backup, f };
}

static int copy_fd(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool cannot_write(const struct file_change *f, struct err *e)
{
	return fail(e, ERR_IO, errno, "cannot write %s", f->path->path);
}

bool file_change_matters(const struct file_change *f)
{
	return f->before.exists != f->after.exists ||
	       !slice_eq(slice_of_buf(&f->before.content), slice_of_buf(&f->after.content));
}

/* Opens the very file whose content was loaded. */
static bool reopen(const struct file_change *f, int access, int *fd, struct stat *st, struct err *e)
{
	return pinned_open(f->path, access, fd, st, e) &&
	       (file_is_same(st, &f->st) ||
		fail(e, ERR_CONFLICT, 0, "%s was replaced meanwhile; try again", f->path->path));
}

static bool write_range(int fd, const struct buf *content, size_t start, size_t end)
{
	return start >= end || (lseek(fd, (off_t)start, SEEK_SET) >= 0 &&
				file_write_all(fd, content->data + start, end - start));
}

/* Writes over the bytes that both versions have room for, from the first that differs. */
static bool overwrite_shared(int fd, const struct buf *old, const struct buf *new)
{
	size_t head, tail;
	slice_common(slice_of_buf(old), slice_of_buf(new), &head, &tail);
	return write_range(fd, new, head, MIN(old->size, new->size));
}

/* One write within one page happens whole or not at all, and costs far less than a new inode. */
static bool is_one_write(const struct file_change *f)
{
	size_t size = f->after.content.size;
	return holder_of(f)->before.content.size <= size && size <= ATOMIC_WRITE_MAX;
}

/* Where old blocks are copied on write, as in Btrfs or ZFS, both the change and its undoing take
 * space, and the disk could fill up half way through either. Sets errno. */
static bool has_room_to_overwrite(int fd, size_t size)
{
	struct statfs fs;
	if (fstatfs(fd, &fs) < 0 || !fs.f_blocks || fs.f_type == EXT4_SUPER_MAGIC ||
	    fs.f_type == TMPFS_MAGIC)
		return true;
	errno = ENOSPC;
	return (uint64_t)fs.f_bavail * fs.f_bsize >= 2 * size;
}

/* Growing the file first finds a full disk before any old byte is lost. */
static bool overwrite(struct journal *j, const struct file_change *f, struct err *e)
{
	const struct buf *old = &holder_of(f)->before.content, *new = &f->after.content;
	struct stat st;
	AUTO(fd) int opened = -1;
	if (!reopen(holder_of(f), O_RDWR, &opened, &st, e))
		return false;
	int fd = opened;
	if (!is_one_write(f) && !has_room_to_overwrite(fd, MAX(old->size, new->size)))
		return cannot_write(f, e);
	note(j, OVERWRITTEN, TAKE(opened, -1), NULL, NULL, f);
	if (is_one_write(f))
		return write_range(fd, new, 0, new->size) || cannot_write(f, e);
	return (write_range(fd, new, old->size, new->size) && overwrite_shared(fd, old, new)) ||
	       cannot_write(f, e);
}

static int create_at(int directory, const char *name)
{
	return openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Renames a finished copy over the file, so that no reader and no crash sees half of it. False,
 * with nothing changed, if the copy could not stand in for the file in every way. */
static bool replace(struct journal *j, const struct file_change *f, int old, const struct stat *st)
{
	const struct buf *content = &f->after.content;
	const char *name = f->path->rest;
	AUTO(draft) char *draft = draft_name(f->path->directory);
	AUTO(draft) char *backup = draft_name(f->path->directory);
	AUTO(fd) int directory = copy_fd(f->path->directory), fd = create_at(directory, draft);
	if (fd < 0)
		return false;
	if (write_range(fd, content, 0, content->size) && file_copy_attributes(old, st, fd) &&
	    close(TAKE(fd, -1)) == 0 && linkat(directory, name, directory, backup, 0) == 0) {
		if (renameat(directory, draft, directory, name) == 0) {
			note(j, SET_ASIDE, TAKE(directory, -1), name, TAKE(backup, NULL), f);
			return true;
		}
		unlinkat(directory, backup, 0);
	}
	unlinkat(directory, draft, 0);
	return false;
}

static bool update(struct journal *j, const struct file_change *f, struct err *e)
{
	AUTO(fd) int old = -1;
	struct stat st;
	if (!reopen(f, O_RDONLY, &old, &st, e))
		return false;
	/* A rename would not ask the file's own permissions. */
	if (faccessat(f->path->directory, f->path->rest, W_OK, 0) < 0)
		return cannot_write(f, e);
	bool in_place = st.st_nlink > 1 || is_one_write(f);
	return (!in_place && replace(j, f, old, &st)) || overwrite(j, f, e);
}

static bool make_directory(struct journal *j, int parent, const char *name)
{
	AUTO(fd) int held = copy_fd(parent);
	if (held < 0 || mkdirat(parent, name, 0700) < 0)
		return errno == EEXIST;
	note(j, MADE_DIRECTORY, TAKE(held, -1), name, NULL, NULL);
	AUTO(fd) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;
	if (fd >= 0 && fstat(fd, &st) == 0)
		fchmod(fd, (st.st_mode & S_ISGID) | (ACCESSPERMS & ~j->umask));
	return true;
}

/* Holds the directory of a new file, making what is missing. -1 and errno on failure. */
static int make_parents(struct journal *j, const struct pinned *p, const char **name)
{
	AUTO(fd) int held = copy_fd(p->directory);
	*name = p->rest;
	for (const char *slash; held >= 0 && (slash = strchr(*name, '/')); *name = slash + 1) {
		AUTO(mem) char *segment = xstrndup(*name, slash - *name);
		AUTO(fd) int parent = TAKE(held, -1);
		if (make_directory(j, parent, segment))
			held = pinned_step(parent, segment);
	}
	return TAKE(held, -1);
}

static bool create(struct journal *j, const struct file_change *f, struct err *e)
{
	const struct file_change *origin = f->moved_from;
	const struct buf *content = &f->after.content;
	AUTO(fd) int old = -1;
	struct stat st;
	if (origin && !reopen(origin, O_RDONLY, &old, &st, e))
		return false;
	const char *name;
	AUTO(fd) int directory = make_parents(j, f->path, &name);
	if (directory < 0)
		return cannot_write(f, e);
	if (origin && !origin->after.exists && st.st_nlink > 1 &&
	    linkat(origin->path->directory, origin->path->rest, directory, name, 0) == 0) {
		note(j, MADE_FILE, TAKE(directory, -1), name, NULL, f);
		return overwrite(j, f, e);
	}
	AUTO(fd) int fd = create_at(directory, name);
	if (fd < 0)
		return cannot_write(f, e);
	note(j, MADE_FILE, TAKE(directory, -1), name, NULL, f);
	if (!write_range(fd, content, 0, content->size))
		return cannot_write(f, e);
	/* Some file systems keep neither modes nor owners. */
	if (origin)
		file_copy_attributes(old, &st, fd);
	else
		fchmod(fd, f->mode & ~j->umask);
	return close(TAKE(fd, -1)) == 0 || cannot_write(f, e);
}

static bool set_aside(struct journal *j, const struct file_change *f, struct err *e)
{
	AUTO(draft) char *backup = draft_name(f->path->directory);
	AUTO(fd) int directory = copy_fd(f->path->directory);
	if (directory < 0 || renameat(directory, f->path->rest, directory, backup) < 0)
		return fail(e, ERR_IO, errno, "cannot remove %s", f->path->path);
	note(j, SET_ASIDE, TAKE(directory, -1), f->path->rest, TAKE(backup, NULL), f);
	return true;
}

/* A write clears the set-ID bits. */
static bool settle(const struct step *s, size_t size)
{
	mode_t mode = holder_of(s->change)->st.st_mode;
	bool cut = ftruncate(s->fd, (off_t)size) == 0;
	if (mode & (S_ISUID | S_ISGID))
		fchmod(s->fd, mode & ALLPERMS);
	return cut;
}

static bool undo(const struct step *s)
{
	switch (s->kind) {
	case MADE_DIRECTORY:
		unlinkat(s->fd, s->name, AT_REMOVEDIR); /* someone else may be using it by now */
		return true;
	case MADE_FILE:
		return unlinkat(s->fd, s->name, 0) == 0;
	case SET_ASIDE:
		return renameat(s->fd, s->backup, s->fd, s->name) == 0;
	default:
		return settle(s, holder_of(s->change)->before.content.size) &&
		       overwrite_shared(s->fd, &s->change->after.content,
					&holder_of(s->change)->before.content);
	}
}

static bool finish(const struct step *s, struct err *e)
{
	if (s->kind == SET_ASIDE)
		unlinkat(s->fd, s->backup, 0);
	return s->kind != OVERWRITTEN || settle(s, s->change->after.content.size) ||
	       fail(e, ERR_IO, errno, "the change was made, but %s still has its old length",
		    s->change->path->path);
}

/* New files come first, since one that moves is made from the old file as it was. */
static bool take_steps(struct journal *j, struct file_change *const *changes, size_t count,
		       struct err *e)
{
	for (size_t i = 0; i < count; i++) {
		const struct file_change *f = changes[i];
		if (!f->before.exists && f->after.exists && !create(j, f, e))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		const struct file_change *f = changes[i];
		if (f->before.exists && file_change_matters(f) &&
		    !(f->after.exists ? update : set_aside)(j, f, e))
			return false;
	}
	return true;
}

bool commit_changes(struct file_change *const *changes, size_t count, mode_t umask, struct err *e)
{
	struct journal j = { .umask = umask };
	bool taken = take_steps(&j, changes, count, e), finished = taken;
	while (j.count) {
		struct step *s = &j.steps[--j.count];
		if (taken)
			finished &= finish(s, e);
		else if (!undo(s))
			err_add_context(e, "%s could not be put back as it was",
					s->change->path->path);
		close(s->fd);
		free(s->name);
		drop_draft(&s->backup);
	}
	free(j.steps);
	for (size_t i = 0; finished && i < count; i++) {
		struct file_change *f = changes[i];
		if (f->after.exists &&
		    fstatat(f->path->directory, f->path->rest, &f->st, AT_SYMLINK_NOFOLLOW) < 0)
			f->st = (struct stat){ 0 };
	}
	return finished;
}
