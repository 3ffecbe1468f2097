/* Putting a difference that a scan has found down to a turn. */
#include "daemon/undo/blame.h"

#include "daemon/gate/path_rules.h"
#include "daemon/gate/policy.h"

#include <sys/stat.h>

/* A file with no recent change time came with a directory that was moved. What is gone has no time,
 * and a directory's also moves with its entries, so for those it only sets a limit. */
static int64_t find_turn(const struct scan_request *r, const struct sighting *s)
{
	mode_t mode = s->new->state.mode;
	int64_t time = s->changed_at < r->previous ? s->parent_changed_at : s->changed_at;
	return activity_owner(r->activity, s->changed_at, false)
		       ?: activity_owner(r->activity, time, !mode || S_ISDIR(mode));
}

/* A directory can be made or removed even if its entries were not captured. */
static struct state restorable(struct state state)
{
	return S_ISDIR(state.mode) ? (struct state){ state.mode, 0 } : state;
}

/* Left out on purpose, and not for want of a way to capture it. */
static bool is_off_limits(struct state state)
{
	return state.content == -GAP_IGNORED || state.content == -GAP_HIDDEN ||
	       state.content == -GAP_GIT;
}

void blame(const struct scan_request *r, const struct sighting *s)
{
	struct state old = s->old->state, new = s->new->state;
	enum gap gap = old.content < 0 ? -old.content : new.content < 0 ? -new.content : 0;
	if (gap ? s->old->stamp == s->new->stamp : state_eq(old, new))
		return;
	int64_t turn = find_turn(r, s);
	if (!turn) {
		if (!gap && (old.content || new.content) &&
		    policy_reach(r->authority, s->absolute).kind == REACH_WRITABLE)
			ledger_add_gap(r->ledger, 0, GAP_NOT_THE_TURNS, s->relative);
		return;
	}
	if (gap)
		ledger_add_gap(r->ledger, turn, gap, s->relative);
	struct change c = { (char *)s->relative, restorable(old), restorable(new), false };
	if (state_eq(c.old, c.new) || is_off_limits(c.old) || is_off_limits(c.new))
		return;
	c.secret = path_read_denied(&r->authority->gate, s->absolute, false);
	ledger_add_change(r->ledger, turn, &c);
}
