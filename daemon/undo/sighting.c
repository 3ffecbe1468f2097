/* Recording what a scan has seen at one path, and whose doing that is. */
#include "daemon/undo/sighting.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/permission/path_rules.h"
#include "daemon/sandbox/policy.h"
#include "daemon/undo/file_state.h"

struct entry sighting_entry(const char *path, const struct stat *st)
{
	return (struct entry){ .name = (char *)path_name(path),
			       .state.mode = st->st_mode,
			       .stamp = st->st_mode ? file_stamp(st) : 0,
			       .inode = (int64_t)st->st_ino };
}

/* A file with no recent change time came with a directory that was moved. What is gone has no time,
 * and a directory's also moves with its entries, so for those it only sets a limit. */
static int64_t find_turn(const struct scan_request *r, const struct sighting *s)
{
	if (r->culprit)
		return r->culprit;
	mode_t mode = s->new.state.mode;
	int64_t changed_at = file_time(s->st->st_ctim);
	int64_t time = changed_at < r->previous ? s->parent_changed_at : changed_at;
	return activity_owner(r->activity, changed_at, false)
		       ?: activity_owner(r->activity, time, !mode || S_ISDIR(mode));
}

/* A directory can be made or removed even if its entries were not captured. */
static struct state restorable(const struct state *state)
{
	return S_ISDIR(state->mode) ? (struct state){ .mode = state->mode } : *state;
}

/* Left out on purpose, and not for want of a way to capture it. */
static bool is_off_limits(const struct state *state)
{
	return state->gap == GAP_IGNORED || state->gap == GAP_HIDDEN || state->gap == GAP_GIT;
}

/* Whether everything that is uncaptured here is the turn's own work, and not something older that
 * it changed or moved here. To remove that again loses nothing that undo would bring back. */
static bool is_made_by(const struct scan_request *r, const struct sighting *s, int64_t turn)
{
	if (s->old->state.gap && s->old->made_by != turn)
		return false;
	return s->old->inode == s->new.inode ||
	       !file_state_born_before(s->directory, s->new.name, r->fresh_at);
}

static void blame(const struct scan_request *r, struct sighting *s)
{
	const struct state *old = &s->old->state, *new = &s->new.state;
	enum gap gap = old->gap ?: new->gap;
	/* A directory that is no longer skipped may have changed while it was. */
	if (S_ISDIR(old->mode) && old->gap == GAP_IGNORED && S_ISDIR(new->mode) && !new->gap)
		ledger_add_gap(r->ledger, 0, GAP_IGNORED_DIRECTORIES, s->path);
	if (gap ? s->old->stamp == s->new.stamp : state_eq(old, new))
		return;
	AUTO(mem) char *absolute = path_join(r->authority->invocation->directory, s->path);
	int64_t turn = find_turn(r, s);
	s->new.made_by = turn &&new->gap &&is_made_by(r, s, turn) ? turn : 0;
	if (!turn) {
		if (!gap && (state_has_content(old) || state_has_content(new)) &&
		    policy_access(&r->authority->policy, absolute).kind == PATH_WRITABLE)
			ledger_add_gap(r->ledger, 0, GAP_NOT_THE_TURNS, s->path);
		return;
	}
	if (gap)
		ledger_add_gap(r->ledger, turn, gap, s->path);
	struct change c = { (char *)s->path, restorable(old), .new = restorable(new) };
	if (state_eq(&c.old, &c.new) || is_off_limits(&c.old) || is_off_limits(&c.new))
		return;
	c.secret = path_read_denied(&r->authority->gate, absolute, false);
	ledger_add_change(r->ledger, turn, &c);
}

/* Until a fresh scan, an entry stays for what is missing, so that its return is news even in a
 * directory that is skipped. */
void sighting_record(const struct scan_request *r, struct sighting *s)
{
	const struct entry *old = s->old;
	if (old->name && old->stamp == s->new.stamp &&
	    old->racy == s->new.racy &&state_eq(&old->state, &s->new.state) &&
	    old->state.written_at == s->new.state.written_at && (s->st->st_mode || !r->fresh))
		return;
	s->new.made_by = old->stamp == s->new.stamp ? old->made_by : 0;
	if (s->news)
		blame(r, s);
	AUTO(mem) char *directory = ledger_directory_of(s->path);
	if (r->fresh && !s->st->st_mode)
		ledger_remove_entry(r->ledger, directory, s->new.name);
	else
		ledger_put_entry(r->ledger, directory, &s->new);
}
