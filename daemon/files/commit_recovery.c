/* Finishing or taking back the changes to files that a killed daemon left half made.
 *
 * The user may have worked on for days, so each file is judged by what it holds now. The change is
 * taken back, unless it was complete, or the user has built on a file that it had reached. A kill
 * during recovery leaves nothing that the next one cannot judge in the same way. */
#include "daemon/files/commit_recovery.h"

#include "common/file.h"
#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "daemon/base/handles.h"
#include "daemon/files/commit_journal.h"
#include "daemon/format/edit/replace.h"

#include <fcntl.h>
#include <sys/param.h>

enum { SECTOR = 512, NAMED_MAX = 20, AWAITED_DAYS = 30, CONTENT_MAX = 2 * EDIT_SIZE_MAX };

enum state { OTHER, OLD, NEW, TORN };

struct finding {
	enum state state;
	bool reached; /* the step had been taken, or at least begun */
	bool can_finish, can_take_back;
};

static bool exists(const struct step *s, const char *name)
{
	return name && faccessat(s->directory, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A file that is also overwritten, as a moved hard link is, is judged by that step alone. */
static bool is_overwritten(const struct steps *all, const struct step *s, const char *name)
{
	struct stat named, held;
	if (fstatat(s->directory, name, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	for (size_t i = 0; i < all->count; i++)
		if (fstat(all->items[i].file, &held) == 0 && file_is_same(&named, &held))
			return true;
	return false;
}

static bool holds(const struct steps *all, const struct step *s, const char *name,
		  const struct digest *version)
{
	if (!*version->hex)
		return s->directory >= 0 && !exists(s, name);
	AUTO(buf) struct buf content = { 0 };
	AUTO(fd) int fd = open_and_read(s->directory, name, O_RDONLY, CONTENT_MAX, &content);
	return fd >= 0 && (is_overwritten(all, s, name) ||
			   str_eq(digest_of(buf_str(&content), content.size).hex, version->hex));
}

static struct finding examine_rename(const struct steps *all, const struct step *s,
				     const struct recorded_step *r)
{
	struct finding f = { .state = holds(all, s, s->name, &r->old)	? OLD
				      : holds(all, s, s->name, &r->new) ? NEW
									: OTHER };
	f.reached = s->kind == STEP_REMOVE ? exists(s, s->backup) : !exists(s, s->draft);
	if (f.state == OLD) {
		f.can_finish = !s->draft || holds(all, s, s->draft, &r->new);
		f.can_take_back = true;
	} else if (f.state == NEW) {
		f.can_finish = true;
		f.can_take_back = !s->backup || holds(all, s, s->backup, &r->old);
	}
	return f;
}

static bool same_part(struct slice a, struct slice b, size_t start, size_t end)
{
	return slice_eq(slice_part(a, start, end), slice_part(b, start, end));
}

/* Whether only a write that was cut short explains the content: the file was still growing, or it
 * has the greater length and each of its sectors is from one version or the other. */
static bool is_torn(struct slice now, struct slice old, struct slice new)
{
	struct slice shorter = old.size < new.size ? old : new,
		     longer = old.size < new.size ? new : old;
	if (now.size < shorter.size || now.size > longer.size ||
	    !same_part(now, longer, shorter.size, now.size))
		return false;
	if (now.size < longer.size)
		return now.size % SECTOR == 0 && same_part(now, shorter, 0, shorter.size);
	for (size_t start = 0; start < shorter.size; start += SECTOR) {
		size_t end = MIN(start + SECTOR, shorter.size);
		if (!same_part(now, old, start, end) && !same_part(now, new, start, end))
			return false;
	}
	return true;
}

static struct finding examine_overwrite(struct step *s, const struct recorded_step *r)
{
	AUTO(buf) struct buf content = { 0 };
	struct finding f = { .reached = r->begun };
	if ((s->file = open_and_read(s->directory, s->name, O_RDWR, CONTENT_MAX, &content)) < 0)
		return f;
	struct slice now = slice_of_buf(&content);
	f.state = slice_eq(now, s->new)		 ? NEW
		  : slice_eq(now, s->old)	 ? OLD
		  : is_torn(now, s->old, s->new) ? TORN
						 : OTHER;
	f.can_finish = f.can_take_back = f.state != OTHER;
	return f;
}

static struct finding *examine(struct step_record *r)
{
	struct steps *all = &r->steps;
	struct finding *found = xalloc((all->count + 1) * sizeof(*found));
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].kind == STEP_OVERWRITE)
			found[i] = examine_overwrite(&all->items[i], &r->more[i]);
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].kind != STEP_OVERWRITE)
			found[i] = examine_rename(all, &all->items[i], &r->more[i]);
	return found;
}

static bool should_finish(const struct steps *all, const struct finding *found)
{
	bool complete = true, finishes = true, goes_back = true, removed = false,
	     lacks_draft = false;
	for (size_t i = 0; i < all->count; i++) {
		const struct finding *f = &found[i];
		/* What the user changed counts as the version that it was made from. */
		bool changed = f->state == OTHER;
		complete &= f->state == NEW;
		finishes &= changed ? f->reached : f->can_finish;
		goes_back &= changed ? !f->reached : f->can_take_back;
		removed |= all->items[i].kind == STEP_REMOVE && f->reached;
		lacks_draft |= f->state == OLD && !f->can_finish;
	}
	if (complete || goes_back)
		return complete;
	/* If neither way is clear, no moved file may be lost: its old name goes only after every
	 * new one was filled. */
	return finishes || (removed && !lacks_draft);
}

/* Marks which steps are still to do in one direction, and appends the paths of the rest. */
static void direct(struct steps *all, const struct finding *found, bool finish, struct strv *left)
{
	drop_strv(left);
	for (size_t i = 0; i < all->count; i++) {
		struct step *s = &all->items[i];
		const struct finding *f = &found[i];
		s->left = finish ? !f->can_finish : !f->can_take_back;
		s->taken = finish ? f->state == NEW : s->taken || f->state != OLD;
		if (s->left)
			strv_add_once(left, s->path);
		/* A removed file whose name is in use again must keep its backup. */
		s->left &= finish || s->kind != STEP_REMOVE || !f->reached;
	}
}

static void add_paths(struct buf *out, const struct strv *paths)
{
	for (size_t i = 0; i < MIN(paths->count, NAMED_MAX); i++)
		buf_printf(out, "%s%s", i ? ", " : "", paths->items[i]);
	if (paths->count > NAMED_MAX)
		buf_printf(out, " and %zu more", paths->count - NAMED_MAX);
}

static void recover(struct step_record *r, struct buf *told)
{
	struct steps *all = &r->steps;
	AUTO(mem) struct finding *found = examine(r);
	AUTO(strv) struct strv left = { 0 };
	struct err e = { .msg = "check it" };
	bool finish = should_finish(all, found);
	if (finish) {
		direct(all, found, true, &left);
		finish = steps_take(all, -1, &e);
	}
	if (!finish)
		direct(all, found, false, &left);
	bool whole = finish ? steps_finish(all, &e) : steps_take_back(all, &e);
	steps_sync(all);

	buf_printf(told, "Zuno stopped while it was changing %s%s. The change was %s.",
		   all->items->path, all->count > 1 ? " and other files" : "",
		   finish ? "finished at the next start" : "taken back at the next start");
	if (left.count) {
		buf_add_str(told, " These had changed since, and were left as they are: ");
		add_paths(told, &left);
		buf_add_char(told, '.');
	}
	if (!whole)
		buf_printf(told, " However, %s.", e.msg);
}

/* A workspace on a disk that is not mounted yet, or under another name for now, may come back. */
static bool is_awaited(const char *path, const struct steps *all)
{
	struct stat st;
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].directory >= 0)
			return false;
	return stat(path, &st) == 0 && now_ms() / 1000 - st.st_mtime < AWAITED_DAYS * 86400L;
}

void steps_recover(void (*tell)(const char *session, const char *text))
{
	AUTO(strv) struct strv paths = { 0 };
	step_journal_find(&paths);
	STRV_EACH (path, &paths) {
		AUTO(step_record) struct step_record r = { 0 };
		AUTO(buf) struct buf told = { 0 };
		struct err e;
		if (!step_journal_read(path, &r, &e))
			buf_printf(
				&told,
				"A change to files that Zuno left half made cannot be repaired: %s",
				e.msg);
		else if (is_awaited(path, &r.steps))
			continue;
		else if (r.steps.count)
			recover(&r, &told);
		log_line(LOG_WARNING, "%s", buf_str(&told));
		if (r.session)
			tell(r.session, buf_str(&told));
		unlink(path);
	}
}
