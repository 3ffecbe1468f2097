/* Putting changes to files on the disk.
 *
 * All that is slow or likely to fail is staged first, beside the files, and synced. The steps that
 * others can see then follow in one quick run. Each can be taken back until all of them have
 * worked, by this daemon or, from the journal, by the next. */
#include "daemon/files/commit.h"

#include "common/draft.h"
#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/drafts.h"
#include "daemon/base/handles.h"
#include "daemon/files/commit_journal.h"

#include <fcntl.h>

struct made_directory {
	int parent;
	char *name, *note;
};

struct staging {
	struct steps steps;
	struct made_directory *made;
	size_t made_count;
	mode_t umask;
};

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

/* `holder` is the file whose content the step replaces. The result lasts until the next call. */
static struct step *add_step(struct staging *g, enum step_kind kind, int take_directory,
			     const char *name, const struct file_change *holder,
			     const struct file_change *f)
{
	struct step *s = steps_add(&g->steps, kind, f->path->path, take_directory, name);
	s->old = slice_of_buf(&holder->before.content);
	s->new = slice_of_buf(&f->after.content);
	s->mode = holder->st.st_mode;
	return s;
}

/* `name`, in `directory`, is how the next daemon would find the holder. NULL on failure. */
static struct step *stage_overwrite(struct staging *g, int directory, const char *name,
				    const struct file_change *holder, const struct file_change *f,
				    struct err *e)
{
	struct stat st;
	AUTO(fd) int fd = -1, held = copy_fd(directory);
	if (!(held >= 0 || cannot_write(f, e)) || !reopen(holder, O_RDWR, &fd, &st, e))
		return NULL;
	struct step *s = add_step(g, STEP_OVERWRITE, TAKE(held, -1), name, holder, f);
	s->file = TAKE(fd, -1);
	return s;
}

/* Makes a copy to rename over the file, so that no reader and no crash sees half of it. False,
 * with nothing changed, if the copy could not stand in for the file in every way. */
static bool stage_copy(struct staging *g, const struct file_change *f, int old)
{
	struct draft_content content = { f->after.content.data, f->after.content.size,
					 .exact = true };
	const char *name = f->path->rest;
	AUTO(draft) char *draft = draft_name(f->path->directory);
	AUTO(draft) char *backup = draft_name(f->path->directory);
	AUTO(fd) int directory = copy_fd(f->path->directory);
	if (!draft_write(directory, draft, &content, old) ||
	    linkat(directory, name, directory, backup, 0) < 0) {
		draft_discard(directory, &draft);
		return false;
	}
	struct step *s = add_step(g, STEP_REPLACE, TAKE(directory, -1), name, f, f);
	s->draft = TAKE(draft, NULL);
	s->backup = TAKE(backup, NULL);
	return true;
}

static bool stage_update(struct staging *g, const struct file_change *f, struct err *e)
{
	AUTO(fd) int old = -1;
	struct stat st;
	if (!reopen(f, O_RDONLY, &old, &st, e))
		return false;
	/* A rename would not ask the file's own permissions. */
	if (faccessat(f->path->directory, f->path->rest, W_OK, 0) < 0)
		return cannot_write(f, e);
	bool in_place = st.st_nlink > 1 || step_is_one_write(slice_of_buf(&f->before.content),
							     slice_of_buf(&f->after.content));
	return (!in_place && stage_copy(g, f, old)) ||
	       stage_overwrite(g, f->path->directory, f->path->rest, f, f, e);
}

static bool make_directory(struct staging *g, int parent, const char *name)
{
	AUTO(fd) int held = copy_fd(parent);
	AUTO(draft) char *note = held < 0 ? NULL : draft_directory(parent, name);
	if (held < 0 || mkdirat(parent, name, 0700) < 0)
		return errno == EEXIST;
	*PUSH(g->made, g->made_count) =
		(struct made_directory){ TAKE(held, -1), xstrdup(name), TAKE(note, NULL) };
	AUTO(fd) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;
	if (fd >= 0 && fstat(fd, &st) == 0)
		fchmod(fd, (st.st_mode & S_ISGID) | (ACCESSPERMS & ~g->umask));
	return true;
}

/* Holds the directory of a new file, making what is missing. -1 and errno on failure. */
static int make_parents(struct staging *g, const struct pinned *p, const char **name)
{
	AUTO(fd) int held = copy_fd(p->directory);
	*name = p->rest;
	for (const char *slash; held >= 0 && (slash = strchr(*name, '/')); *name = slash + 1) {
		AUTO(mem) char *segment = xstrndup(*name, slash - *name);
		AUTO(fd) int parent = TAKE(held, -1);
		if (make_directory(g, parent, segment))
			held = hold_directory(parent, segment);
	}
	return TAKE(held, -1);
}

static bool link_beside(const struct file_change *f, int directory, const char *name)
{
	return linkat(f->path->directory, f->path->rest, directory, name, 0) == 0;
}

/* A moved file with other hard links is linked to its new name and overwritten in place. Recovery
 * must find it whether or not the old or the new name exists, so it gets a third meanwhile. */
static bool stage_linked_move(struct staging *g, int directory, const struct file_change *f,
			      struct err *e)
{
	AUTO(draft) char *steady = draft_name(directory);
	struct step *s = stage_overwrite(g, directory, steady, f->moved_from, f, e);
	if (!s)
		return false;
	s->draft = TAKE(steady, NULL);
	return link_beside(f->moved_from, directory, s->draft) || cannot_write(f, e);
}

static bool stage_creation(struct staging *g, const struct file_change *f, struct err *e)
{
	const struct file_change *origin = f->moved_from;
	AUTO(fd) int old = -1;
	struct stat st;
	if (origin && !reopen(origin, O_RDONLY, &old, &st, e))
		return false;
	const char *name;
	AUTO(fd) int directory = make_parents(g, f->path, &name);
	if (directory < 0)
		return cannot_write(f, e);
	struct step *s = add_step(g, STEP_CREATE, TAKE(directory, -1), name, f, f);
	s->draft = draft_name(s->directory);
	if (origin && !origin->after.exists && st.st_nlink > 1 &&
	    link_beside(origin, s->directory, s->draft))
		return stage_linked_move(g, s->directory, f, e);
	struct draft_content content = { f->after.content.data, f->after.content.size,
					 .mode = origin ? 0 : S_IFREG | (f->mode & ~g->umask) };
	return draft_write(s->directory, s->draft, &content, old) || cannot_write(f, e);
}

static bool stage_removal(struct staging *g, const struct file_change *f, struct err *e)
{
	int directory = copy_fd(f->path->directory);
	if (directory < 0)
		return fail(e, ERR_IO, errno, "cannot remove %s", f->path->path);
	add_step(g, STEP_REMOVE, directory, f->path->rest, f, f)->backup = draft_name(directory);
	return true;
}

static bool stage(struct staging *g, const struct file_change *f, struct err *e)
{
	if (!change_matters(f))
		return true;
	if (!f->before.exists)
		return stage_creation(g, f, e);
	return f->after.exists ? stage_update(g, f, e) : stage_removal(g, f, e);
}

/* No kill can fall within a single rename, or a single write. */
static bool needs_journal(const struct steps *all)
{
	const struct step *s = all->items;
	return all->count > 1 ||
	       (all->count && s->kind == STEP_OVERWRITE && !step_is_one_write(s->old, s->new));
}

/* The journal may name only drafts that are on the disk, and must last until the outcome is. */
static bool run(struct staging *g, const char *session, struct err *e)
{
	AUTO(step_journal) struct step_journal journal = { .progress = -1 };
	if (needs_journal(&g->steps)) {
		for (size_t i = 0; i < g->made_count; i++)
			file_sync_directory(g->made[i].parent, ".");
		steps_sync(&g->steps);
		if (!step_journal_begin(&journal, session, &g->steps, e))
			return false;
	}
	bool taken = steps_take(&g->steps, journal.progress, e);
	bool finished = taken && steps_finish(&g->steps, e);
	if (!taken)
		steps_take_back(&g->steps, e);
	if (journal.path)
		steps_sync(&g->steps);
	return finished;
}

static void end_staging(struct staging *g, bool finished)
{
	drop_steps(&g->steps);
	while (g->made_count) {
		struct made_directory *d = &g->made[--g->made_count];
		if (!finished)
			unlinkat(d->parent, d->name, AT_REMOVEDIR); /* it may be in use by now */
		close(d->parent);
		free(d->name);
		drop_draft(&d->note);
	}
	free(g->made);
}

bool commit_changes(struct file_change *const *changes, size_t count, mode_t umask, struct err *e)
{
	struct staging g = { .umask = umask };
	bool staged = true;
	for (size_t i = 0; staged && i < count; i++)
		staged = stage(&g, changes[i], e);
	bool finished = staged && run(&g, count ? changes[0]->session : NULL, e);
	end_staging(&g, finished);
	for (size_t i = 0; finished && i < count; i++) {
		struct file_change *f = changes[i];
		if (f->after.exists &&
		    fstatat(f->path->directory, f->path->rest, &f->st, AT_SYMLINK_NOFOLLOW) < 0)
			f->st = (struct stat){ 0 };
	}
	return finished;
}
