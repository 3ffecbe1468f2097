/* Deciding what a restoration will do to each path, before it touches any. */
#include "daemon/undo/foresee.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/permission/secret_files.h"
#include "daemon/sandbox/policy.h"
#include "daemon/undo/file_state.h"
#include "daemon/undo/selection.h"

/* What SQLite adds to a database's name for the files that belong with it. */
static const char *const companions[] = { "-wal", "-shm", "-journal" };

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct change *)a)->path, ((const struct change *)b)->path);
}

static struct change *find_change(const struct change_list *list, const char *path)
{
	struct change key = { .path = (char *)path };
	return list->count ? bsearch(&key, list->items, list->count, sizeof(key), by_path) : NULL;
}

/* NULL if the plan has no change for the path. */
static struct restoration *find_result(const struct restore_plan *plan, const char *path)
{
	const struct change *c = find_change(&plan->changes, path);
	return c ? &plan->results[c - plan->changes.items] : NULL;
}

/* Whether the plan will leave the path with this type of file; with 0, with nothing. */
static bool will_be(const struct restore_plan *plan, const char *path, mode_t type)
{
	const struct change *c = find_change(&plan->changes, path);
	return c && (c->old.mode & S_IFMT) == type &&
	       find_result(plan, path)->result == RESTORE_DONE;
}

/* NULL for a file that belongs with no database. */
static char *database_of(const char *path)
{
	for (size_t i = 0; i < COUNT(companions); i++)
		if (str_ends(path, companions[i]))
			return xstrndup(path, strlen(path) - strlen(companions[i]));
	return NULL;
}

static bool is_missing(int root, const char *path)
{
	struct stat st;
	AUTO(fd) int directory = hold_parent(root, path);
	return file_state_stat(directory, path_name(path), &st) && !st.st_mode;
}

static void add_missing_directories(struct restore_plan *plan, mode_t mode)
{
	struct change_list *list = &plan->changes;
	AUTO(strv) struct strv above = { 0 };
	for (const struct change *c = list->items; c < list->items + list->count; c++)
		for (const char *slash = c->path; c->old.mode && (slash = strchr(slash + 1, '/'));)
			strv_push(&above, xstrndup(c->path, slash - c->path));
	strv_sort(&above);
	size_t given = list->count;
	for (size_t i = 0; i < above.count; i++) {
		const char *path = above.items[i];
		if ((!i || !str_eq(path, above.items[i - 1])) &&
		    !find_change(&(struct change_list){ list->items, given }, path) &&
		    is_missing(plan->root, path))
			*PUSH(list->items, list->count) =
				(struct change){ xstrdup(path), .old.mode = S_IFDIR | mode };
	}
	if (list->count > given)
		qsort(list->items, list->count, sizeof(*list->items), by_path);
}

/* Where something is to be removed before anything is put in its place, a directory's mode does not
 * matter, and an attempt that was cut short may have removed it already. */
static bool is_half_cleared(const struct change *c, const struct state *now)
{
	return restore_needs_clearing(c) && !c->new.gap &&
	       (!now->mode || (S_ISDIR(now->mode) && S_ISDIR(c->new.mode)));
}

/* What becomes of a path that is in the state `now`, if all around it goes well. */
static enum restore_result decide(const struct change *c, const struct state *now)
{
	bool as_expected = state_eq(now, &c->new);
	if (state_eq(now, &c->old))
		return RESTORE_NEEDLESS;
	/* What was not captured is never replaced. At most it gets a mode back. */
	if (c->new.gap && !state_has_content(&c->old))
		return RESTORE_NO_COPY;
	if (c->new.gap == GAP_UNREADABLE && as_expected && c->old.mode != c->new.mode)
		return RESTORE_DONE;
	/* Under another name, a secret file would escape the rules that guard and ignore it. */
	if (c->new.gap)
		return c->secret || secret_file_of(c->path) ? RESTORE_NEEDLESS : RESTORE_BESIDE;
	if (c->old.gap)
		return c->old.gap == GAP_UNREADABLE && as_expected && c->old.mode != c->new.mode
			       ? RESTORE_DONE
			       : RESTORE_NEEDLESS;
	return as_expected ? RESTORE_DONE : RESTORE_CONFLICT;
}

static bool is_in_use(int directory, const char *name, const struct state *now)
{
	AUTO(mem) char *database = database_of(name);
	struct stat st;
	return (S_ISREG(now->mode) && file_state_is_in_use(directory, name)) ||
	       (database && file_state_stat(directory, database, &st) && S_ISREG(st.st_mode) &&
		file_state_is_in_use(directory, database));
}

/* Whether the name for the earlier version is free, or has that version already. */
static bool has_room_beside(int directory, const char *name, const struct state *earlier)
{
	AUTO(mem) char *beside = xformat("%s" BESIDE_SUFFIX, name);
	AUTO(buf) struct buf bytes = { 0 };
	struct stat st;
	if (!file_state_stat(directory, beside, &st) || !st.st_mode)
		return true;
	struct state there = file_state_of(directory, beside, &st, &bytes);
	return state_eq(&there, earlier);
}

static struct restoration look_at(struct restore_plan *plan, const struct foresight *f,
				  struct change *c)
{
	AUTO(mem) char *absolute = path_join(f->authority->invocation->directory, c->path);
	AUTO(mem) char *parent = ledger_directory_of(c->path);
	AUTO(buf) struct buf bytes = { 0 };
	const char *name = path_name(c->path);
	struct stat st;
	if (policy_access(&f->authority->policy, absolute).kind != PATH_WRITABLE)
		return (struct restoration){ .result = RESTORE_FORBIDDEN };
	AUTO(fd) int directory = hold_parent(plan->root, c->path);
	/* A directory that the turn locked is opened first. What it holds is taken to be as the
	 * turn left it, which the ledger has, and is checked again before it is touched. */
	bool locked = !file_state_stat(directory, name, &st);
	if (locked && (errno != EACCES || f->forced))
		return (struct restoration){ RESTORE_FAILED, errno };
	struct state now = locked ? c->new : file_state_of(directory, name, &st, &bytes);
	/* A change that will be made starts from what is really there. */
	bool unlocked = f->resumes && S_ISDIR(now.mode) && S_ISDIR(c->old.mode);
	if (!state_eq(&now, &c->new) && (f->forced || unlocked || is_half_cleared(c, &now)))
		c->new = now;

	enum restore_result result = decide(c, &now);
	if (result == RESTORE_NEEDLESS || result == RESTORE_NO_COPY)
		return (struct restoration){ .result = result };
	if (selection_covers(f->left_out, c->path))
		result = RESTORE_LEFT_OUT;
	else if (!locked && directory >= 0 && is_in_use(directory, name, &now))
		result = RESTORE_IN_USE;
	else if (!locked && directory < 0 && !will_be(plan, parent, S_IFDIR))
		result = result == RESTORE_BESIDE ? RESTORE_NEEDLESS : RESTORE_CONFLICT;
	else if (result == RESTORE_BESIDE && !has_room_beside(directory, name, &c->old))
		return (struct restoration){ RESTORE_FAILED, EEXIST };
	else if (result == RESTORE_DONE && f->keeps && !locked && state_has_content(&now))
		ledger_rescue(plan->ledger, &now.digest, &bytes);
	return (struct restoration){ .result = result };
}

/* A database and its journal must be of one moment: if one of them stays, so do the others. */
static void keep_databases_whole(struct restore_plan *plan)
{
	for (int round = 0; round < 2; round++)
		for (size_t i = 0; i < plan->changes.count; i++) {
			AUTO(mem) char *database = database_of(plan->changes.items[i].path);
			struct restoration *own = &plan->results[i];
			struct restoration *other = database ? find_result(plan, database) : NULL;
			if (other && own->result == RESTORE_DONE && other->result > RESTORE_BESIDE)
				*own = *other;
			if (other && other->result == RESTORE_DONE && own->result > RESTORE_BESIDE)
				*other = *own;
		}
}

static void check_wanted_content(struct restore_plan *plan)
{
	AUTO(buf) struct buf bytes = { 0 };
	for (size_t i = 0; i < plan->changes.count; i++) {
		const struct state *wanted = &plan->changes.items[i].old;
		enum restore_result *result = &plan->results[i].result;
		if ((*result == RESTORE_DONE || *result == RESTORE_BESIDE) &&
		    state_has_content(wanted) &&
		    !ledger_load(plan->ledger, &wanted->digest, &bytes))
			*result = RESTORE_DAMAGED;
	}
}

static bool will_be_empty(const struct restore_plan *plan, const char *workspace, const char *path)
{
	AUTO(mem) char *absolute = path_join(workspace, path);
	AUTO(strv) struct strv names = { 0 };
	file_list(absolute, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *entry = path_join(path, name);
		if (!will_be(plan, entry, 0))
			return false;
	}
	return true;
}

/* Bottom up: a directory goes only if all that it holds does. */
static void check_directories(struct restore_plan *plan, const struct foresight *f)
{
	const char *workspace = f->authority->invocation->directory;
	for (size_t i = plan->changes.count; i-- > 0;) {
		const struct change *c = &plan->changes.items[i];
		if (plan->results[i].result == RESTORE_DONE && S_ISDIR(c->new.mode) &&
		    !S_ISDIR(c->old.mode) && !will_be_empty(plan, workspace, c->path))
			plan->results[i].result =
				c->old.mode || f->forced ? RESTORE_CONFLICT : RESTORE_NEEDLESS;
	}
}

void foresee(struct restore_plan *plan, const struct foresight *f)
{
	if (f->forced)
		add_missing_directories(plan, ACCESSPERMS & ~f->authority->invocation->umask);
	plan->results = xalloc((plan->changes.count + 1) * sizeof(*plan->results));
	for (size_t i = 0; i < plan->changes.count && !ledger_failed(plan->ledger); i++)
		plan->results[i] = look_at(plan, f, &plan->changes.items[i]);
	check_wanted_content(plan);
	keep_databases_whole(plan);
	check_directories(plan, f);
}
