/* Putting changes to files on the disk.
 *
 * All that is slow or likely to fail is staged first, beside the files. The steps that others can
 * see then follow in one quick run, so that a crash seldom falls between them. Each step can be
 * undone until all of them have worked. */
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

/* In the order in which they are taken: nothing is removed before its new place is filled. */
enum step_kind {
	MAKE_DIRECTORY, /* taken while staging */
	CREATE,		/* `draft` becomes `name` */
	REPLACE,	/* the same, while `backup` is a link to the old file */
	REMOVE,		/* `name` becomes `backup` */
	OVERWRITE,	/* in place, through `fd`; the file is cut to its new size at the end */
	STEP_KINDS,
};

struct step {
	enum step_kind kind;
	int fd; /* the step's own: the directory that holds the names, or the overwritten file */
	char *name, *draft, *backup;
	const struct file_change *change;
	bool taken;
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

/* The result lasts until the next call. */
static struct step *note(struct journal *j, enum step_kind kind, int take_fd, const char *name,
			 const struct file_change *f)
{
	struct step *s = PUSH(j->steps, j->count);
	*s = (struct step){ .kind = kind, .fd = take_fd, .name = xstrdup(name), .change = f };
	return s;
}

static int copy_fd(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool cannot_write(const struct file_change *f, struct err *e)
{
	return fail(e, ERR_IO, errno, "cannot write %s", f->path->path);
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

static bool stage_overwrite(struct journal *j, const struct file_change *f, struct err *e)
{
	struct stat st;
	AUTO(fd) int fd = -1;
	if (!reopen(holder_of(f), O_RDWR, &fd, &st, e))
		return false;
	note(j, OVERWRITE, TAKE(fd, -1), NULL, f);
	return true;
}

/* Growing the file first finds a full disk before any old byte is lost. Sets errno. */
static bool overwrite(struct step *s)
{
	const struct file_change *f = s->change;
	const struct buf *old = &holder_of(f)->before.content, *new = &f->after.content;
	if (!is_one_write(f) && !has_room_to_overwrite(s->fd, MAX(old->size, new->size)))
		return false;
	s->taken = true;
	if (is_one_write(f))
		return write_range(s->fd, new, 0, new->size);
	return write_range(s->fd, new, old->size, new->size) && overwrite_shared(s->fd, old, new);
}

static int create_at(int directory, const char *name)
{
	return openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Makes a copy to rename over the file, so that no reader and no crash sees half of it. False,
 * with nothing changed, if the copy could not stand in for the file in every way. */
static bool stage_copy(struct journal *j, const struct file_change *f, int old,
		       const struct stat *st)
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
		struct step *s = note(j, REPLACE, TAKE(directory, -1), name, f);
		s->draft = TAKE(draft, NULL);
		s->backup = TAKE(backup, NULL);
		return true;
	}
	unlinkat(directory, draft, 0);
	return false;
}

static bool stage_update(struct journal *j, const struct file_change *f, struct err *e)
{
	AUTO(fd) int old = -1;
	struct stat st;
	if (!reopen(f, O_RDONLY, &old, &st, e))
		return false;
	/* A rename would not ask the file's own permissions. */
	if (faccessat(f->path->directory, f->path->rest, W_OK, 0) < 0)
		return cannot_write(f, e);
	bool in_place = st.st_nlink > 1 || is_one_write(f);
	return (!in_place && stage_copy(j, f, old, &st)) || stage_overwrite(j, f, e);
}

static bool make_directory(struct journal *j, int parent, const char *name)
{
	AUTO(fd) int held = copy_fd(parent);
	if (held < 0 || mkdirat(parent, name, 0700) < 0)
		return errno == EEXIST;
	note(j, MAKE_DIRECTORY, TAKE(held, -1), name, NULL);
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

static bool stage_creation(struct journal *j, const struct file_change *f, struct err *e)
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
	struct step *s = note(j, CREATE, TAKE(directory, -1), name, f);
	s->draft = draft_name(s->fd);
	if (origin && !origin->after.exists && st.st_nlink > 1 &&
	    linkat(origin->path->directory, origin->path->rest, s->fd, s->draft, 0) == 0)
		return stage_overwrite(j, f, e);
	AUTO(fd) int fd = create_at(s->fd, s->draft);
	if (fd < 0 || !write_range(fd, content, 0, content->size))
		return cannot_write(f, e);
	/* Some file systems keep neither modes nor owners. */
	if (origin)
		file_copy_attributes(old, &st, fd);
	else
		fchmod(fd, f->mode & ~j->umask);
	return close(TAKE(fd, -1)) == 0 || cannot_write(f, e);
}

static bool cannot_remove(const struct file_change *f, struct err *e)
{
	return fail(e, ERR_IO, errno, "cannot remove %s", f->path->path);
}

static bool stage_removal(struct journal *j, const struct file_change *f, struct err *e)
{
	int directory = copy_fd(f->path->directory);
	if (directory < 0)
		return cannot_remove(f, e);
	note(j, REMOVE, directory, f->path->rest, f)->backup = draft_name(directory);
	return true;
}

static bool stage(struct journal *j, const struct file_change *f, struct err *e)
{
	if (!change_matters(f))
		return true;
	if (!f->before.exists)
		return stage_creation(j, f, e);
	return f->after.exists ? stage_update(j, f, e) : stage_removal(j, f, e);
}

/* Never over a file that has appeared meanwhile. NFS does not know the flag. Sets errno. */
static bool publish(const struct step *s)
{
	if (renameat2(s->fd, s->draft, s->fd, s->name, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL)
		return false;
	bool absent = faccessat(s->fd, s->name, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
	errno = EEXIST;
	return absent && renameat(s->fd, s->draft, s->fd, s->name) == 0;
}

static bool take(struct step *s, struct err *e)
{
	switch (s->kind) {
	case CREATE:
		return (s->taken = publish(s)) || cannot_write(s->change, e);
	case REPLACE:
		s->taken = renameat(s->fd, s->draft, s->fd, s->name) == 0;
		return s->taken || cannot_write(s->change, e);
	case REMOVE:
		s->taken = renameat(s->fd, s->name, s->fd, s->backup) == 0;
		return s->taken || cannot_remove(s->change, e);
	default:
		return overwrite(s) || cannot_write(s->change, e);
	}
}

static bool take_steps(struct journal *j, struct err *e)
{
	for (enum step_kind kind = CREATE; kind < STEP_KINDS; kind++)
		for (size_t i = 0; i < j->count; i++)
			if (j->steps[i].kind == kind && !take(&j->steps[i], e))
				return false;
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

static bool cut_overwritten(const struct journal *j, struct err *e)
{
	bool all = true;
	for (size_t i = 0; i < j->count; i++) {
		const struct step *s = &j->steps[i];
		if (s->kind == OVERWRITE && !settle(s, s->change->after.content.size))
			all = fail(e, ERR_IO, errno,
				   "the change was made, but %s still has its old length",
				   s->change->path->path);
	}
	return all;
}

static bool undo(const struct step *s)
{
	if (s->kind == MAKE_DIRECTORY)
		unlinkat(s->fd, s->name, AT_REMOVEDIR); /* someone else may be using it by now */
	if (!s->taken)
		return true;
	if (s->kind == CREATE)
		return unlinkat(s->fd, s->name, 0) == 0;
	if (s->kind != OVERWRITE)
		return renameat(s->fd, s->backup, s->fd, s->name) == 0;
	const struct buf *old = &holder_of(s->change)->before.content;
	return settle(s, old->size) && overwrite_shared(s->fd, &s->change->after.content, old);
}

/* A backup that could not be put back is all that is left of its file, and stays. */
static void end_step(struct step *s, bool committed, struct err *e)
{
	if (s->draft && !s->taken)
		unlinkat(s->fd, s->draft, 0);
	if (!committed && !undo(s))
		err_add_context(e, "%s could not be put back as it was", s->change->path->path);
	else if (s->backup)
		unlinkat(s->fd, s->backup, 0);
	close(s->fd);
	free(s->name);
	drop_draft(&s->draft);
	drop_draft(&s->backup);
}

bool commit_changes(struct file_change *const *changes, size_t count, mode_t umask, struct err *e)
{
	struct journal j = { .umask = umask };
	bool staged = true;
	for (size_t i = 0; staged && i < count; i++)
		staged = stage(&j, changes[i], e);
	bool committed = staged && take_steps(&j, e),
	     finished = committed && cut_overwritten(&j, e);
	while (j.count)
		end_step(&j.steps[--j.count], committed, e);
	free(j.steps);
	for (size_t i = 0; finished && i < count; i++) {
		struct file_change *f = changes[i];
		if (f->after.exists &&
		    fstatat(f->path->directory, f->path->rest, &f->st, AT_SYMLINK_NOFOLLOW) < 0)
			f->st = (struct stat){ 0 };
	}
	return finished;
}
