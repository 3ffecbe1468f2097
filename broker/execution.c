/* One command, from its request to its outcome. */
#include "broker/execution.h"

#include "broker/linux/egress.h"
#include "broker/linux/shared_namespaces.h"
#include "broker/spares.h"
#include "common/mem.h"
#include "proto/wire.h"

#include <sys/stat.h>
#include <uv.h>

enum {
	BUILD_MS_MAX = 60 * 1000,
	KILL_MS_MAX = 3000,
};

struct execution {
	uv_timer_t timer; /* bounds the build, then the command, then its dying */
	struct prepared_command command;
	struct buf encoded;
	struct sandbox *sandbox;
	struct egress *egress;
	bool recurs, may_retry, hurried, begun;
	int early_signal;
	enum outcome_kind ending; /* OUTCOME_KILLED or OUTCOME_TIMED_OUT, once we are ending it */
	const struct execution_ops *ops;
	void *data;
};

static const struct sandbox_ops sandbox_ops;

static void wish(const struct execution *j, uint64_t delay_ms)
{
	if (j->recurs)
		spares_wish(&j->command.policy, j->command.native, delay_ms);
}

static void execution_on_unresponsive(uv_timer_t *timer)
{
	struct execution *j = OWNER(timer, struct execution, timer);
	struct outcome o = { .kind = j->ending };
	if (!j->ending)
		o = (struct outcome){ .kind = OUTCOME_NOT_RUN,
				      .reason = "the sandbox was not ready in time; a mounted "
						"filesystem may have stopped answering" };
	j->ops->on_end(j->data, &o);
}

static void end_as(struct execution *j, enum outcome_kind ending)
{
	if (j->ending)
		return;
	j->ending = ending;
	if (j->begun)
		sandbox_signal(j->sandbox, INIT_KILL);
	else
		sandbox_close(TAKE(j->sandbox, NULL));
	uv_timer_start(&j->timer, execution_on_unresponsive, j->begun ? KILL_MS_MAX : 0, 0);
}

static void execution_on_timeout(uv_timer_t *timer)
{
	end_as(OWNER(timer, struct execution, timer), OUTCOME_TIMED_OUT);
}

static void execution_on_begun(void *data, int take_listener)
{
	struct execution *j = data;
	j->begun = true;
	drop_buf(&j->encoded);
	uv_timer_stop(&j->timer);
	uv_update_time(j->timer.loop);
	if (j->command.timeout_ms)
		uv_timer_start(&j->timer, execution_on_timeout, j->command.timeout_ms, 0);
	if (j->early_signal)
		sandbox_signal(j->sandbox, j->early_signal);
	if (take_listener >= 0)
		j->egress = egress_start(take_listener, &j->command.policy.allowed_domains,
					 j->ops->on_frame, j->data);
	wish(j, j->hurried ? 0 : SPARE_AFTER_START_MS);
}

static void execution_on_started(void *data, struct frame *f)
{
	struct execution *j = data;
	j->ops->on_frame(j->data, f);
}

/* Only a first attempt takes a spare, or a copy of a template. */
static bool hand_over(struct execution *j, bool first, struct err *e)
{
	/* Otherwise spares would keep a removed settings.xml in view for ever, as an empty file. */
	if (share_has_gone()) {
		spares_release(NULL);
		share_close_unused_overlays();
	}
	AUTO(blueprint) struct blueprint b = { 0 };
	if (!blueprint_draw(&j->command.policy, j->command.native, &b, e))
		return false;
	b.trial = !j->recurs;
	b.direct = !first;
	j->sandbox = first ? spares_take(&j->command.policy, &b, &j->hurried) : NULL;
	j->may_retry = first;
	if (!j->sandbox && !(j->sandbox = sandbox_start(&b, &sandbox_ops, j, e)))
		return false;
	uv_timer_start(&j->timer, execution_on_unresponsive, BUILD_MS_MAX, 0);
	sandbox_run(j->sandbox, &j->encoded, &sandbox_ops, j);
	return true;
}

/* Root has no capabilities in a sandbox, so another user's files are closed to it. */
static void note_foreign_workspace(const struct execution *j)
{
	const struct sandbox_policy *p = &j->command.policy;
	struct stat st;
	if (j->command.native || geteuid() != 0 || stat(p->workspace, &st) < 0 || st.st_uid == 0 ||
	    st.st_mode & S_IWOTH || (st.st_gid == getegid() && st.st_mode & S_IWGRP) ||
	    (!p->writable.count && st.st_mode & S_IXOTH))
		return;
	AUTO(mem)
	char *text = xformat(
		"%s belongs to uid %u, and in the sandbox root has no power over other users' files; run Zuno as that user",
		p->workspace, st.st_uid);
	AUTO(buf) struct buf payload = { 0 };
	wire_put_str(&payload, text);
	j->ops->on_frame(
		j->data,
		&(struct frame){ .type = BROKER_NOTE, .data = payload.data, .size = payload.size });
}

static void execution_on_end(void *data, const struct outcome *reported)
{
	struct execution *j = data;
	struct outcome o = *reported;
	struct err e;
	/* A spare or a template may have been built across a change. No command reached it. */
	if (!j->begun && j->may_retry) {
		sandbox_close(TAKE(j->sandbox, NULL));
		if (hand_over(j, false, &e))
			return;
		o = (struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = e.msg };
	}
	if (o.kind == OUTCOME_KILLED && j->ending)
		o.kind = j->ending;
	if (o.kind == OUTCOME_NOT_RUN || (o.kind == OUTCOME_EXITED && o.code))
		note_foreign_workspace(j);
	if (j->begun)
		wish(j, SPARE_AFTER_END_MS);
	j->ops->on_end(j->data, &o);
}

static const struct sandbox_ops sandbox_ops = { execution_on_begun, execution_on_started,
						execution_on_end };

struct execution *execution_start(struct prepared_command *c, bool recurs,
				  const struct execution_ops *ops, void *data, struct err *e)
{
	struct execution *j = NEW(struct execution);
	j->command = TAKE(*c, (struct prepared_command){ 0 });
	j->recurs = recurs;
	j->ops = ops;
	j->data = data;
	command_encode(&j->command, &j->encoded);
	uv_timer_init(uv_default_loop(), &j->timer);
	if (hand_over(j, recurs, e))
		return j;
	execution_close(j);
	return NULL;
}

void execution_signal(struct execution *j, int number)
{
	if (j->begun)
		sandbox_signal(j->sandbox, number);
	else
		j->early_signal = number;
}

void execution_kill(struct execution *j)
{
	end_as(j, OUTCOME_KILLED);
}

static void execution_on_close(uv_handle_t *handle)
{
	struct execution *j = OWNER(handle, struct execution, timer);
	drop_command(&j->command);
	drop_buf(&j->encoded);
	free(j);
}

void execution_close(struct execution *j)
{
	if (j->sandbox)
		sandbox_close(j->sandbox);
	if (j->egress)
		egress_close(j->egress);
	uv_close((uv_handle_t *)&j->timer, execution_on_close);
}
