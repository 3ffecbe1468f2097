/* Sandboxes built ahead of the commands that will need them. */
#include "broker/spares.h"

#include "broker/base/mount_table.h"
#include "common/mem.h"

#include <sys/queue.h>
#include <uv.h>

enum { SLOTS_MAX = 4, HURRY_MS = 10, CALM_MS = 500, SPARE_LIFE_MS = 10 * 60 * 1000 };

/* The place for one policy's spares. */
struct slot {
	TAILQ_ENTRY(slot) link;
	uv_timer_t timer; /* until the build, and from then until the slot expires */
	struct buf policy;
	unsigned flags; /* for lookup_start */
	struct task *lookup;
	uint64_t ordered_ms;
	char *session;
	bool used, hurried;
	struct sandbox *spares[4]; /* any may be NULL */
	size_t next;		   /* the index of the oldest */
	struct buf blueprint;
	unsigned mounts;
};

/* The most recently wanted comes first. */
static TAILQ_HEAD(slot_list, slot) slots = TAILQ_HEAD_INITIALIZER(slots);
static size_t slot_count;

static struct slot *find(const struct buf *policy, bool native)
{
	struct slot *s;
	TAILQ_FOREACH (s, &slots, link)
		if ((bool)(s->flags & LOOKUP_NATIVE) == native && buf_eq(&s->policy, policy))
			break;
	return s;
}

static void discard(struct sandbox **spare)
{
	if (*spare)
		sandbox_close(TAKE(*spare, NULL));
}

static void empty(struct slot *s)
{
	for (size_t i = 0; i < COUNT(s->spares); i++)
		discard(&s->spares[i]);
}

static void slot_on_close(uv_handle_t *handle)
{
	struct slot *s = OWNER(handle, struct slot, timer);
	drop_buf(&s->policy);
	drop_buf(&s->blueprint);
	free(s->session);
	free(s);
}

static void slot_close(struct slot *s)
{
	empty(s);
	task_cancel(s->lookup);
	tasks_release();
	TAILQ_REMOVE(&slots, s, link);
	slot_count--;
	uv_close((uv_handle_t *)&s->timer, slot_on_close);
}

static void slot_on_expiry(uv_timer_t *timer)
{
	slot_close(OWNER(timer, struct slot, timer));
}

/* Once a burst of commands is over, one spare is enough. */
static void slot_on_calm(uv_timer_t *timer)
{
	struct slot *s = OWNER(timer, struct slot, timer);
	for (size_t i = 0; i < COUNT(s->spares); i++)
		if (i != s->next)
			discard(&s->spares[i]);
	uv_timer_start(timer, slot_on_expiry, SPARE_LIFE_MS, 0);
}

static void spare_on_end(void *spare, UNUSED const struct outcome *o)
{
	discard(spare);
}

static void discard_stale(struct slot *s, const struct buf *blueprint)
{
	if (!buf_eq(&s->blueprint, blueprint) || s->mounts != mounts_generation())
		empty(s);
}

static void slot_on_looked_up(void *data, struct frame *answer, UNUSED const char *problem)
{
	static const struct sandbox_ops ops = { .on_end = spare_on_end };
	struct slot *s = data;
	s->lookup = NULL;
	if (!answer) {
		slot_close(s);
		return;
	}
	const struct buf blueprint = lookup_read(answer).blueprint;
	discard_stale(s, &blueprint);
	s->mounts = mounts_generation();
	bool built = false;
	/* A build takes several times as long as a short command, so several must be under way. */
	for (size_t i = 0; i < (s->hurried ? COUNT(s->spares) : 1); i++) {
		struct sandbox **spare = &s->spares[(s->next + i) % COUNT(s->spares)];
		if (*spare)
			continue;
		*spare = sandbox_start(&blueprint, s->session, &ops, spare);
		built = true;
	}
	if (!built)
		sandbox_refresh(s->spares[s->next]);
	buf_cut(&s->blueprint, 0);
	buf_add(&s->blueprint, blueprint.data, blueprint.size);
}

static void slot_on_due(uv_timer_t *timer)
{
	struct slot *s = OWNER(timer, struct slot, timer);
	uv_timer_start(timer, slot_on_calm, CALM_MS, 0);
	if (!s->lookup)
		s->lookup = lookup_start(&s->policy, s->flags, slot_on_looked_up, s);
}

void spares_build_later(const struct sandbox_policy *p, unsigned flags, uint64_t delay_ms)
{
	AUTO(buf) struct buf policy = { 0 };
	policy_encode(p, &policy);
	struct slot *s = find(&policy, flags & LOOKUP_NATIVE);
	if (s) {
		TAILQ_REMOVE(&slots, s, link);
	} else {
		if (slot_count == SLOTS_MAX)
			slot_close(TAILQ_LAST(&slots, slot_list));
		s = NEW(struct slot);
		s->policy = TAKE(policy, (struct buf){ 0 });
		s->session = xstrdup(p->session);
		s->mounts = mounts_generation();
		uv_timer_init(uv_default_loop(), &s->timer);
		slot_count++;
	}
	TAILQ_INSERT_HEAD(&slots, s, link);
	s->flags = flags;
	s->ordered_ms = uv_now(s->timer.loop);
	uv_timer_start(&s->timer, slot_on_due, delay_ms, 0);
}

struct sandbox *spares_take(const struct sandbox_policy *p, bool native,
			    const struct buf *blueprint, bool *hurried)
{
	AUTO(buf) struct buf policy = { 0 };
	policy_encode(p, &policy);
	struct slot *s = find(&policy, native);
	*hurried = s && TAKE(s->used, true) && uv_now(s->timer.loop) - s->ordered_ms < HURRY_MS;
	if (!s)
		return NULL;
	uv_timer_start(&s->timer, slot_on_expiry, SPARE_LIFE_MS, 0);
	discard_stale(s, blueprint);
	s->hurried = *hurried;
	struct sandbox *oldest = TAKE(s->spares[s->next], NULL);
	s->next = (s->next + 1) % COUNT(s->spares);
	return oldest;
}

void spares_release(const char *session)
{
	for (struct slot *s = TAILQ_FIRST(&slots), *next; s; s = next) {
		next = TAILQ_NEXT(s, link);
		if (!session || str_eq(s->session, session))
			slot_close(s);
	}
	tasks_release();
}
