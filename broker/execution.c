/* One command, from its request to its outcome. */
#include "broker/execution.h"

#include "broker/linux/egress.h"
#include "broker/linux/shared_namespaces.h"
#include "broker/spares.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/wire.h"

#include <uv.h>

enum { KILL_MS_MAX = 3000 };

struct execution {
	uv_timer_t timer; /* bounds the build, then the command, then its dying */
	struct prepared_command command;
	struct task *lookup;
	struct sandbox *sandbox;
	struct egress *egress;
	bool recurs, hurried, begun;
	bool first_attempt, overlays_renewed;
	uid_t foreign_owner;
	int early_signal;
	enum outcome_kind ending; /* OUTCOME_KILLED or OUTCOME_TIMED_OUT, once we are ending it */
	const struct execution_ops *ops;
	void *data;
};

static void look_up(struct execution *x);

static void order_spare(const struct execution *x, uint64_t delay_ms)
{
	if (x->recurs)
		spares_build_later(&x->command.policy,
				   LOOKUP_NEEDS_TMP | (x->command.native ? LOOKUP_NATIVE : 0),
				   delay_ms);
}

static void execution_on_unresponsive(uv_timer_t *timer)
{
	struct execution *x = OWNER(timer, struct execution, timer);
	struct outcome o = { .kind = x->ending };
	if (!x->ending)
		o = (struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = TASK_TOO_SLOW };
	x->ops->on_end(x->data, &o);
}

static void release_sandbox(struct execution *x)
{
	task_cancel(TAKE(x->lookup, NULL));
	if (x->sandbox)
		sandbox_close(TAKE(x->sandbox, NULL));
}

static void end_as(struct execution *x, enum outcome_kind ending)
{
	if (x->ending)
		return;
	x->ending = ending;
	if (x->begun)
		sandbox_signal(x->sandbox, INIT_KILL);
	else
		release_sandbox(x);
	uv_timer_start(&x->timer, execution_on_unresponsive, x->begun ? KILL_MS_MAX : 0, 0);
}

static void execution_on_timeout(uv_timer_t *timer)
{
	end_as(OWNER(timer, struct execution, timer), OUTCOME_TIMED_OUT);
}

static void execution_on_ready(void *data)
{
	struct execution *x = data;
	int listener = sandbox_run(x->sandbox, &x->command);
	x->begun = true;
	uv_timer_stop(&x->timer);
	uv_update_time(x->timer.loop);
	if (x->command.timeout_ms)
		uv_timer_start(&x->timer, execution_on_timeout, x->command.timeout_ms, 0);
	if (x->early_signal)
		sandbox_signal(x->sandbox, x->early_signal);
	if (listener >= 0)
		x->egress = egress_start(listener, &x->command.policy.allowed_domains,
					 x->ops->on_frame, x->data);
	order_spare(x, x->hurried ? 0 : SPARE_AFTER_START_MS);
}

static void execution_on_started(void *data, struct frame *f)
{
	struct execution *x = data;
	x->ops->on_frame(x->data, f);
}

static void note_foreign_workspace(const struct execution *x)
{
	AUTO(mem)
	char *text = xformat(
		"%s belongs to uid %u, and in the sandbox root has no power over other users' files; run Zuno as that user",
		x->command.policy.workspace, x->foreign_owner);
	AUTO(buf) struct buf payload = { 0 };
	wire_put_str(&payload, text);
	x->ops->on_frame(
		x->data,
		&(struct frame){ .type = BROKER_NOTE, .data = payload.data, .size = payload.size });
}

static void execution_on_end(void *data, const struct outcome *reported)
{
	struct execution *x = data;
	struct outcome o = *reported;
	/* The sandbox may have been built across a change on the disk. No command has reached it,
	 * so it is safe to try once more. */
	if (!x->begun && TAKE(x->first_attempt, false)) {
		release_sandbox(x);
		look_up(x);
		return;
	}
	if (o.kind == OUTCOME_KILLED && x->ending)
		o.kind = x->ending;
	if (x->foreign_owner && (o.kind == OUTCOME_NOT_RUN || (o.kind == OUTCOME_EXITED && o.code)))
		note_foreign_workspace(x);
	if (x->begun)
		order_spare(x, SPARE_AFTER_END_MS);
	x->ops->on_end(x->data, &o);
}

static void execution_on_looked_up(void *data, struct frame *answer, const char *problem)
{
	static const struct sandbox_ops ops = { execution_on_ready, execution_on_started,
						execution_on_end };
	struct execution *x = data;
	const struct sandbox_policy *p = &x->command.policy;
	x->lookup = NULL;
	if (!answer) {
		log_line(LOG_WARNING, "refused a command: %s", problem);
		x->ops->on_end(x->data, &(struct outcome){ .kind = OUTCOME_NOT_RUN,
							   .reason = (char *)problem });
		return;
	}
	struct lookup found = lookup_read(answer);
	/* A hidden file that the host has removed, such as settings.xml, shows as an empty one for
	 * as long as its overlay lasts, and spares would keep that overlay for ever. */
	if (found.secret_gone && !TAKE(x->overlays_renewed, true)) {
		spares_release(NULL);
		share_close_unused_overlays();
		look_up(x);
		return;
	}
	x->foreign_owner = found.foreign_owner;
	if (x->first_attempt)
		x->sandbox = spares_take(p, x->command.native, &found.blueprint, &x->hurried);
	if (!x->sandbox)
		x->sandbox = sandbox_start(&found.blueprint, p->session, &ops, x);
	else if (sandbox_adopt(x->sandbox, &ops, x))
		execution_on_ready(x);
}

static void look_up(struct execution *x)
{
	AUTO(buf) struct buf policy = { 0 };
	policy_encode(&x->command.policy, &policy);
	x->lookup = lookup_start(&policy, x->command.native ? LOOKUP_NATIVE : 0,
				 execution_on_looked_up, x);
	uv_timer_start(&x->timer, execution_on_unresponsive, TASK_MS_MAX, 0);
}

struct execution *execution_start(struct prepared_command *c, bool recurs,
				  const struct execution_ops *ops, void *data)
{
	struct execution *x = NEW(struct execution);
	x->command = TAKE(*c, (struct prepared_command){ 0 });
	x->recurs = x->first_attempt = recurs;
	x->ops = ops;
	x->data = data;
	uv_timer_init(uv_default_loop(), &x->timer);
	look_up(x);
	return x;
}

void execution_signal(struct execution *x, int number)
{
	if (x->begun)
		sandbox_signal(x->sandbox, number);
	else
		x->early_signal = number;
}

void execution_kill(struct execution *x)
{
	end_as(x, OUTCOME_KILLED);
}

static void execution_on_close(uv_handle_t *handle)
{
	struct execution *x = OWNER(handle, struct execution, timer);
	drop_command(&x->command);
	free(x);
}

void execution_close(struct execution *x)
{
	release_sandbox(x);
	if (x->egress)
		egress_close(x->egress);
	uv_close((uv_handle_t *)&x->timer, execution_on_close);
}
