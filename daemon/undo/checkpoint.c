/* Recording what a turn changes: when the workspace is scanned, and who waits for that. */
#include "daemon/undo/checkpoint.h"

#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/sandbox/policy.h"
#include "daemon/undo/queue.h"
#include "daemon/undo/sweep.h"
#include "daemon/undo/unfinished.h"

enum {
	/* How far into a pause a scan starts: the first once the request has left, and a later one
	 * once the stamps of the last changes can be trusted. */
	HEAD_START_MS = 10,
	SETTLING_MS = 25,
	/* A command waits for a new scan after a pause that is long, and many times what a scan
	 * takes. An edit of the user's in that pause could otherwise not be told from the command's
	 * own. */
	PAUSE_MS = 200,
	PAUSE_SCANS = 50,
};

/* One trip to the ledger. */
struct pass {
	struct ledger_task task;
	bool scans, opens, ran_commands;
	struct strv pins, outside;
	struct strv unprotected; /* what it found */
	char *warning;
	unsigned gaps; /* a bit for each */
	struct scan_request request;
	atomic_int order;
	int64_t turn, scan_ns;
};

struct checkpoint {
	LIST_ENTRY(checkpoint) link;
	struct id session;
	struct authority *authority;
	struct workspace *workspace;
	const struct checkpoint_ops *ops;
	void *data;
	uv_timer_t timer;

	LIST_HEAD(, effect) effects;
	bool active; /* something of the turn's is running */

	struct pass pass;
	bool passing;
	int64_t turn;	  /* in the ledger, from the first effect on */
	bool taken;	  /* there has been a scan... */
	bool dirty;	  /* ...and something has run since */
	uint64_t idle_ns; /* when the last scan or call ended */
	int64_t scan_ns;
	unsigned gaps;
	struct strv by_tools; /* the paths that file tools have touched */
	struct strv unprotected;
	bool warned; /* of files that it cannot protect */
	bool ran_commands, failed, closing;
};

static LIST_HEAD(, checkpoint) checkpoints;

static struct checkpoint *find(const char *session)
{
	struct checkpoint *c = LIST_FIRST(&checkpoints);
	while (c && (c->closing || !str_eq(c->session.text, session)))
		c = LIST_NEXT(c, link);
	return c;
}

static struct effect *find_effect(struct checkpoint *c, unsigned phase)
{
	struct effect *e = LIST_FIRST(&c->effects);
	while (e && e->phase != phase)
		e = LIST_NEXT(e, link);
	return e;
}

static void pass_prepare(struct ledger_task *t)
{
	struct checkpoint *c = OWNER(t, struct checkpoint, pass.task);
	c->pass.request.fresh = !t->open_turns;
	if (c->pass.scans)
		c->dirty = c->active;
}

static bool pass_scan(struct pass *p, struct err *e)
{
	struct workspace *w = p->task.workspace;
	if (p->request.fresh && !unfinished_settle(&p->request, e))
		return false;
	int64_t began = file_clock_begin();
	uint64_t began_ns = uv_hrtime();
	if (!scan_workspace(&p->request, e))
		return false;
	p->scan_ns = (int64_t)(uv_hrtime() - began_ns);
	p->request.previous = w->scanned_at = began;
	if (p->request.fresh)
		p->request.fresh_at = w->fresh_at = began;
	activity_forget(&w->activity, began);
	return true;
}

static void close_turn(struct ledger *l, const struct checkpoint *c)
{
	const struct pass *p = &c->pass;
	for (enum gap gap = GAP_IGNORED; gap < GAP_END; gap++)
		if (p->gaps >> gap & 1)
			ledger_add_gap(l, p->turn, gap, "");
	STRV_EACH (path, &c->by_tools)
		ledger_mark_by_tool(l, p->turn, path);
	ledger_close_turn(l, p->turn, p->ran_commands);
}

static void find_unprotected(struct ledger *l, struct pass *p)
{
	AUTO(strv) struct strv paths = { 0 };
	ledger_uncaptured(l, GAPS_UNPROTECTED, p->turn, &paths);
	STRV_EACH (path, &paths)
		strv_push(&p->unprotected,
			  path_join(p->request.authority->invocation->directory, path));
	strv_sort(&p->unprotected);
}

static bool pass_work(struct ledger_task *t, struct err *e)
{
	struct checkpoint *c = OWNER(t, struct checkpoint, pass.task);
	struct pass *p = &c->pass;
	struct ledger *l = p->request.ledger = t->workspace->ledger;
	p->request.previous = t->workspace->scanned_at;
	p->request.fresh_at = t->workspace->fresh_at;
	if (!workspace_find_root(t->workspace, c->authority->invocation->directory,
				 !p->request.fresh, e))
		return false;
	p->request.root = t->workspace->root;
	if (p->scans && !pass_scan(p, e))
		return false;
	p->request.fresh = false;
	ledger_begin(l);
	STRV_EACH (path, &p->pins)
		scan_pin(&p->request, path);
	if (p->opens)
		p->turn = ledger_add_step(l, c->session.text, STEP_TURN);
	STRV_EACH (path, &p->outside)
		ledger_add_gap(l, p->turn, GAP_OUTSIDE, path);
	if (p->task.ends_turn)
		close_turn(l, c);
	else
		find_unprotected(l, p);
	if (!c->taken)
		p->warning = gaps_warning(l);
	return ledger_commit(l, e);
}

static void pass_on_done(struct ledger_task *t, const struct err *failure);

/* The caller fills in what the pass is to do, and submits it. */
static struct pass *pass_new(struct checkpoint *c)
{
	c->passing = true;
	c->pass = (struct pass){
		.task = { .creates = true,
			  .prepare = pass_prepare,
			  .work = pass_work,
			  .done = pass_on_done },
		.request = { .authority = c->authority,
			     .activity = &c->workspace->activity,
			     .order = &c->pass.order },
		.turn = c->turn,
	};
	return &c->pass;
}

static void checkpoint_on_timer(uv_timer_t *timer)
{
	struct checkpoint *c = timer->data;
	if (c->passing || c->failed)
		return;
	pass_new(c)->scans = true;
	workspace_submit(c->workspace, &c->pass.task);
}

/* Opens or closes the turn's period of activity, to match what is running. */
static void update_activity(struct checkpoint *c)
{
	bool active = c->turn && !c->failed && !c->closing && find_effect(c, EFFECT_RUNNING);
	if (TAKE(c->active, active) == active)
		return;
	c->dirty = true;
	if (active) {
		activity_start(&c->workspace->activity, c->turn);
		return;
	}
	activity_stop(&c->workspace->activity, c->turn);
	c->idle_ns = uv_hrtime();
	uv_timer_start(&c->timer, checkpoint_on_timer, SETTLING_MS, 0);
}

static bool is_stale(const struct checkpoint *c, const struct effect *e)
{
	int64_t pause_ns = (int64_t)(uv_hrtime() - c->idle_ns);
	bool long_pause = pause_ns / 1000000 > PAUSE_MS && pause_ns > PAUSE_SCANS * c->scan_ns;
	/* The last command may have moved what is unprotected, and the next is judged by where it
	 * is.
	 */
	bool lost_track = c->warned && (c->dirty || c->passing);
	return !c->taken || (!e->paths.count && !c->active && (long_pause || lost_track));
}

static void add_paths(struct checkpoint *c, const struct effect *e)
{
	const struct authority *a = c->authority;
	STRV_EACH (path, &e->paths) {
		const char *inside = path_within(path, a->invocation->directory);
		AUTO(mem) char *scratch = policy_private_path(&a->policy, path);
		if (!scratch)
			strv_add(inside ? &c->pass.pins : &c->pass.outside, inside ?: path);
	}
}

/* Starts the pass that is due, unless one is under way. */
static void advance(struct checkpoint *c)
{
	struct effect *e = find_effect(c, EFFECT_WAITING);
	if (c->passing || !(e || c->closing))
		return;
	struct pass *p = pass_new(c);
	p->task.ends_turn = c->closing;
	p->opens = !c->turn;
	p->scans = c->closing && c->dirty;
	p->gaps = c->gaps;
	p->ran_commands = c->ran_commands;
	for (; e; e = find_effect(c, EFFECT_WAITING)) {
		e->phase = EFFECT_PREPARING;
		p->scans |= is_stale(c, e);
		add_paths(c, e);
	}
	workspace_submit(c->workspace, &p->task);
}

static void checkpoint_on_close(uv_handle_t *timer)
{
	free(timer->data);
}

static void checkpoint_free(struct checkpoint *c)
{
	LIST_REMOVE(c, link);
	c->workspace->turns--;
	c->workspace->open_turns -= c->turn != 0;
	drop_workspace(&c->workspace);
	drop_authority(&c->authority);
	drop_strv(&c->by_tools);
	drop_strv(&c->unprotected);
	if (c->taken)
		sweep_soon();
	uv_close((uv_handle_t *)&c->timer, checkpoint_on_close);
}

/* The turn stays open in the ledger, so that what it goes on to change is settled later. */
static void give_up(struct checkpoint *c, const struct err *failure)
{
	AUTO(mem) char *message = xformat("this turn cannot be undone in full: %s", failure->msg);
	drop_strv(&c->unprotected);
	strv_push(&c->unprotected, path_join(c->authority->invocation->directory, ""));
	if (!TAKE(c->failed, true))
		c->ops->on_warning(c->data, message);
	update_activity(c);
}

static void begin_effect(struct checkpoint *c, struct effect *e)
{
	e->phase = EFFECT_RUNNING;
	update_activity(c);
}

static void pass_on_done(struct ledger_task *t, const struct err *failure)
{
	struct checkpoint *c = OWNER(t, struct checkpoint, pass.task);
	struct pass *p = &c->pass;
	drop_strv(&p->pins);
	drop_strv(&p->outside);
	AUTO(mem) char *warning = TAKE(p->warning, NULL);
	AUTO(strv) struct strv unprotected = TAKE(p->unprotected, (struct strv){ 0 });
	if (!failure)
		c->unprotected = TAKE(unprotected, c->unprotected);
	c->warned |= warning != NULL;
	if (!failure && warning && !c->closing)
		c->ops->on_warning(c->data, warning);
	c->dirty |= failure && p->scans;
	if (!failure && p->scans) {
		c->taken = true;
		c->scan_ns = p->scan_ns;
		c->idle_ns = uv_hrtime();
	}
	if (!failure && p->opens) {
		c->turn = p->turn;
		c->workspace->open_turns++;
	}
	/* A scan that nobody waited for is simply made again. */
	if (failure && (p->task.ends_turn || find_effect(c, EFFECT_PREPARING)))
		give_up(c, failure);
	for (struct effect *e; (e = find_effect(c, EFFECT_PREPARING)) ||
			       (c->failed && (e = find_effect(c, EFFECT_WAITING)));) {
		begin_effect(c, e);
		e->on_ready(e);
	}
	c->passing = false;
	if (!c->closing || (c->turn && !c->failed && !p->task.ends_turn)) {
		advance(c);
		return;
	}
	if (c->ops)
		c->ops->on_closed(c->data);
	checkpoint_free(c);
}

static bool can_write(const struct authority *a)
{
	return policy_access(&a->policy, a->invocation->directory).kind == PATH_WRITABLE;
}

struct checkpoint *checkpoint_open(const char *session, struct authority *a,
				   const struct checkpoint_ops *ops, void *data)
{
	struct checkpoint *c = NEW(struct checkpoint);
	*c = (struct checkpoint){ .session = id_from(session),
				  .authority = authority_ref(a),
				  .workspace = workspace_hold(a->invocation->directory),
				  .ops = ops,
				  .data = data };
	LIST_INSERT_HEAD(&checkpoints, c, link);
	c->workspace->turns++;
	uv_timer_init(uv_default_loop(), &c->timer);
	c->timer.data = c;
	uv_update_time(uv_default_loop()); /* preparing the request may have taken a while */
	if (can_write(a))
		uv_timer_start(&c->timer, checkpoint_on_timer, HEAD_START_MS, 0);
	return c;
}

bool checkpoint_close(struct checkpoint *c)
{
	c->closing = true;
	if (find_effect(c, EFFECT_RUNNING))
		c->gaps |= 1U << GAP_BACKGROUND;
	update_activity(c);
	uv_timer_stop(&c->timer);
	/* Those that still wait are subagents' calls, which are cancelled once the turn is over. */
	for (struct effect *e; (e = LIST_FIRST(&c->effects)); e->checkpoint = NULL)
		LIST_REMOVE(e, link);
	if (!c->turn)
		c->pass.order = SCAN_HURRY;
	if (!c->failed && (c->turn || (c->passing && c->pass.opens))) {
		advance(c);
		return true;
	}
	c->ops = NULL;
	if (!c->passing)
		checkpoint_free(c);
	return false;
}

bool checkpoint_enter(const char *session, const struct authority *a, struct effect *e)
{
	struct checkpoint *c = find(session);
	bool unconfined = !e->paths.count && (e->external || a->gate.native);
	if (!c || c->failed || !(unconfined || can_write(a)))
		return false;
	if (!e->paths.count) {
		bool beyond = unconfined || a->policy.confinement.network ||
			      a->policy.confinement.writable.count > 1;
		c->ran_commands = true;
		c->gaps |= e->writes_git << GAP_GIT | beyond << GAP_BEYOND;
	}
	e->checkpoint = c;
	e->phase = EFFECT_WAITING;
	LIST_INSERT_HEAD(&c->effects, e, link);
	uv_timer_stop(&c->timer);
	bool awaited = c->passing && (!c->turn || find_effect(c, EFFECT_PREPARING));
	if (c->passing && !awaited)
		c->pass.order = SCAN_ABORT;
	if (c->turn && !awaited && !e->paths.count && !is_stale(c, e)) {
		begin_effect(c, e);
		return false;
	}
	advance(c);
	return true;
}

const struct strv *checkpoint_unprotected(const char *session)
{
	const struct checkpoint *c = find(session);
	return c ? &c->unprotected : NULL;
}

void checkpoint_leave(struct effect *e)
{
	struct checkpoint *c = TAKE(e->checkpoint, NULL);
	AUTO(strv) struct strv paths = TAKE(e->paths, (struct strv){ 0 });
	if (!c)
		return;
	STRV_EACH (path, &paths) {
		const char *inside = path_within(path, c->authority->invocation->directory);
		if (inside && e->phase == EFFECT_RUNNING && !e->failed)
			strv_add(&c->by_tools, inside);
	}
	LIST_REMOVE(e, link);
	update_activity(c);
}

void checkpoint_prolong(const struct effect *call, struct effect *lasting)
{
	*lasting = (struct effect){ .checkpoint = call->checkpoint, .phase = EFFECT_RUNNING };
	if (call->checkpoint)
		LIST_INSERT_HEAD(&call->checkpoint->effects, lasting, link);
}
