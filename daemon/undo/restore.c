/* Putting files back as a ledger has them. */
#include "daemon/undo/restore.h"

#include "common/draft.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/drafts.h"
#include "daemon/base/file_clock.h"
#include "daemon/undo/file_state.h"

#include <fcntl.h>

/* One path, reached through its directory. */
struct place {
	struct ledger *ledger;
	const struct change *change;
	int directory; /* -1 if there is none */
	const char *name;
	struct stat st; /* zeroed if nothing is there */
	struct state state;
	mode_t directory_mode; /* to give back to a directory that had to be unlocked; or 0 */
};

typedef enum restore_result step_fn(struct place *p);

static bool look(struct place *p)
{
	AUTO(buf) struct buf bytes = { 0 };
	if (!file_state_stat(p->directory, p->name, &p->st))
		return false;
	p->state = file_state_of(p->directory, p->name, &p->st, &bytes);
	return true;
}

static bool is_as_wanted(const struct place *p)
{
	return state_eq(&p->state, &p->change->old);
}

static bool is_as_expected(const struct place *p)
{
	return state_eq(&p->state, &p->change->new);
}

static bool is_as_seen(const struct place *p)
{
	struct stat now;
	if (fstatat(p->directory, p->name, &now, AT_SYMLINK_NOFOLLOW) < 0)
		return !p->st.st_mode;
	return file_stamp(&now) == file_stamp(&p->st);
}

/* A directory that is read-only may still have had its entries changed. */
static void unlock_directory(struct place *p)
{
	struct stat st;
	if (fstat(p->directory, &st) == 0 && !(st.st_mode & S_IWUSR) &&
	    fchmodat(p->directory, ".", (st.st_mode & ALLPERMS) | S_IWUSR, 0) == 0)
		p->directory_mode = st.st_mode;
}

static enum restore_result set_mode(const struct place *p, mode_t mode)
{
	return fchmodat(p->directory, p->name, mode & ALLPERMS, AT_SYMLINK_NOFOLLOW) == 0
		       ? RESTORE_DONE
		       : RESTORE_FAILED;
}

/* Top down: lets us into the directories that the turn locked. */
static enum restore_result open_up(struct place *p)
{
	const struct change *c = p->change;
	if (is_as_wanted(p))
		return RESTORE_NEEDLESS;
	if (!is_as_expected(p))
		return p->state.mode || c->old.mode ? RESTORE_CONFLICT : RESTORE_NEEDLESS;
	return set_mode(p, c->new.mode | S_IRWXU);
}

/* Bottom up: removes what nothing of its kind is to replace. */
static enum restore_result clear(struct place *p)
{
	const struct change *c = p->change;
	if (!p->state.mode || is_as_wanted(p))
		return RESTORE_NEEDLESS;
	bool is_directory = S_ISDIR(c->new.mode);
	if (is_directory ? !S_ISDIR(p->state.mode) : !is_as_expected(p) || !is_as_seen(p))
		return RESTORE_CONFLICT;
	unlock_directory(p);
	if (unlinkat(p->directory, p->name, is_directory ? AT_REMOVEDIR : 0) == 0)
		return RESTORE_DONE;
	if (errno != ENOTEMPTY)
		return RESTORE_FAILED;
	set_mode(p, c->new.mode);
	return c->old.mode ? RESTORE_CONFLICT : RESTORE_NEEDLESS;
}

static bool write_draft(const struct place *p, const char *draft)
{
	AUTO(buf) struct buf bytes = { 0 };
	const struct state *old = &p->change->old;
	if (!ledger_load(p->ledger, &old->digest, &bytes)) {
		errno = EIO;
		return false;
	}
	struct draft_content content = { buf_str(&bytes), bytes.size, old->mode,
					 .unsynced = !p->st.st_mode };
	/* Build output gets its old time back, or `make` would take it for newer than its sources.
	 * Anything else is a change that a build must notice. */
	if (memchr(content.data, 0, content.size))
		content.written = file_timespec(old->written_at);
	AUTO(fd)
	int present = S_ISREG(p->st.st_mode) ? open_seen_file(p->directory, p->name, O_RDONLY) : -1;
	return draft_write(p->directory, draft, &content, present);
}

/* Always by a rename: writing in place would also change a hard link's other names, wherever they
 * are. */
static enum restore_result put_file(const struct place *p)
{
	AUTO(draft) char *draft = draft_name(p->directory);
	if (!write_draft(p, draft))
		return RESTORE_FAILED;
	bool unchanged = is_as_seen(p);
	if (unchanged && draft_place(p->directory, draft, p->name, DRAFT_REPLACE))
		return RESTORE_DONE;
	draft_discard(p->directory, &draft);
	return unchanged ? RESTORE_FAILED : RESTORE_CONFLICT;
}

bool restore_needs_clearing(const struct change *c)
{
	return c->new.mode && (!c->old.mode || S_ISDIR(c->old.mode) != S_ISDIR(c->new.mode));
}

/* Top down: makes what is wanted. */
static enum restore_result put(struct place *p)
{
	const struct change *c = p->change;
	if (is_as_wanted(p))
		return RESTORE_NEEDLESS;
	if (p->directory < 0 ||
	    (restore_needs_clearing(c) ? p->state.mode != 0 : !is_as_expected(p)))
		return RESTORE_CONFLICT;
	unlock_directory(p);
	if (!S_ISDIR(c->old.mode))
		return put_file(p);
	return mkdirat(p->directory, p->name, S_IRWXU) == 0 ? RESTORE_DONE : RESTORE_FAILED;
}

/* Whether a file that could not be read has the old content, which its old mode lets us see. */
static bool reopen(struct place *p)
{
	const struct change *c = p->change;
	if (!S_ISREG(c->old.mode) || !S_ISREG(p->state.mode) || !is_as_expected(p) ||
	    p->state.gap != GAP_UNREADABLE || set_mode(p, c->old.mode) != RESTORE_DONE)
		return false;
	if (look(p) && is_as_wanted(p))
		return true;
	set_mode(p, c->new.mode);
	return false;
}

/* A copy under another name would escape the rule that keeps a secret file from being read. */
static enum restore_result put_beside(struct place *p)
{
	if (p->change->secret || p->directory < 0)
		return RESTORE_NEEDLESS;
	AUTO(mem) char *name = xformat("%s" BESIDE_SUFFIX, p->name);
	struct place beside = { p->ledger, &(struct change){ .old = p->change->old }, p->directory,
				.name = name };
	enum restore_result result = look(&beside) ? put(&beside) : RESTORE_FAILED;
	p->directory_mode = beside.directory_mode;
	if (result == RESTORE_CONFLICT)
		errno = EEXIST;
	return result <= RESTORE_DONE ? RESTORE_BESIDE : RESTORE_FAILED;
}

/* Where one side was not captured, no content is overwritten: only a mode can be taken back. */
static enum restore_result salvage(struct place *p)
{
	const struct change *c = p->change;
	if (is_as_wanted(p))
		return RESTORE_NEEDLESS;
	if (c->new.gap)
		return reopen(p) ? RESTORE_DONE : put_beside(p);
	if (c->old.gap != GAP_UNREADABLE || c->old.mode == c->new.mode || !is_as_expected(p))
		return RESTORE_NEEDLESS;
	return set_mode(p, c->old.mode);
}

/* Bottom up: gives directories their modes, now that they are filled. */
static enum restore_result close_up(struct place *p)
{
	return S_ISDIR(p->state.mode) ? set_mode(p, p->change->old.mode) : RESTORE_CONFLICT;
}

static bool is_to_open(const struct change *c, UNUSED enum restore_result so_far)
{
	return S_ISDIR(c->new.mode) && (S_ISDIR(c->old.mode) || (c->new.mode &S_IRWXU) != S_IRWXU);
}

static bool is_to_clear(const struct change *c, UNUSED enum restore_result so_far)
{
	return restore_needs_clearing(c) && !c->old.gap && !c->new.gap;
}

static bool is_to_salvage(const struct change *c, UNUSED enum restore_result so_far)
{
	return c->old.gap || c->new.gap;
}

static bool is_to_put(const struct change *c, enum restore_result so_far)
{
	return c->old.mode && !(S_ISDIR(c->old.mode) && S_ISDIR(c->new.mode)) &&
	       !is_to_salvage(c, so_far);
}

static bool is_to_close(const struct change *c, enum restore_result so_far)
{
	return S_ISDIR(c->old.mode) && so_far == RESTORE_DONE;
}

static const struct round {
	bool (*applies)(const struct change *c, enum restore_result so_far);
	step_fn *step;
	bool bottom_up;
} rounds[] = {
	{ is_to_open, open_up, false },	 { is_to_clear, clear, true },
	{ is_to_put, put, false },	 { is_to_salvage, salvage, false },
	{ is_to_close, close_up, true },
};

static struct restoration take_step(struct ledger *l, int root, const struct change *c,
				    step_fn *step)
{
	AUTO(fd) int directory = hold_parent(root, c->path);
	struct place p = { l, c, directory, .name = path_name(c->path) };
	struct restoration r = { .result = look(&p) ? step(&p) : RESTORE_FAILED };
	r.problem = errno;
	if (p.directory_mode)
		fchmodat(directory, ".", p.directory_mode & ALLPERMS, 0);
	return r;
}

void restore_carry_out(struct restore_plan *plan)
{
	size_t count = plan->changes.count;
	struct restoration *results = plan->results;
	AUTO(mem) bool *due = xalloc(count + 1);
	for (size_t i = 0; i < count; i++) {
		due[i] = results[i].result == RESTORE_DONE || results[i].result == RESTORE_BESIDE;
		if (due[i])
			results[i].result = RESTORE_NEEDLESS;
	}
	for (const struct round *s = rounds; s < rounds + COUNT(rounds); s++)
		for (size_t n = 0; n < count; n++) {
			size_t i = s->bottom_up ? count - 1 - n : n;
			const struct change *c = &plan->changes.items[i];
			if (due[i] && results[i].result <= RESTORE_DONE &&
			    s->applies(c, results[i].result))
				results[i] = take_step(plan->ledger, plan->root, c, s->step);
		}
}

void drop_restore_plan(struct restore_plan *plan)
{
	drop_change_list(&plan->changes);
	free(TAKE(plan->results, NULL));
}
