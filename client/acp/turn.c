/* A `session/prompt` request, from its start to its answer. */
#include "client/acp/turn.h"

#include "client/acp/blocks.h"
#include "client/acp/feed.h"
#include "client/turn_filter.h"
#include "common/mem.h"

struct turn {
	struct task task;
	struct turn_filter filter;
	struct feed feed;
	bool cancelled;
};

static void turn_release(struct task *task)
{
	struct turn *t = OWNER(task, struct turn, task);
	drop_feed(&t->feed);
	free(t);
}

/* Once the editor has cancelled, that is the answer, whatever else went wrong. */
static void finish(struct turn *t, const struct err *failure)
{
	const char *reason = t->cancelled      ? "cancelled"
			     : t->feed.cut_off ? "max_tokens"
					       : "end_turn";
	feed_end(&t->feed);
	if (failure && !t->cancelled)
		server_fail(t->task.server, t->task.id, failure);
	else
		server_reply(t->task.server, t->task.id, json_strings("stopReason", reason));
	task_end(&t->task);
}

static void turn_on_event(void *data, json_object *event, UNUSED const char *cursor)
{
	struct turn *t = data;
	AUTO(session_event) struct session_event ev = event_decode(event);
	if (ev.kind == EVENT_SESSION_UPDATED)
		session_changed(t->feed.session, ev.data);
	if (turn_filter_take(&t->filter, &ev))
		feed_event(&t->feed, &ev);
	if (!t->filter.finished)
		return;
	struct err e;
	t->cancelled |= str_eq(json_str(ev.data, "status"), "interrupted");
	finish(t, turn_completed(&ev, &e) ? NULL : &e);
}

static void turn_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	finish(data, e ?: &turn_cut_short);
}

bool turn_start(struct session *s, json_object *id, json_object *blocks, struct err *e)
{
	static const struct api_ops ops = { turn_on_event, turn_on_done };
	json_object *prompt;
	if (!blocks_to_prompt(blocks, &prompt, e))
		return false;
	struct turn *t = NEW(struct turn);
	feed_init(&t->feed, s);
	task_begin(&t->task, s->server, id, turn_release);
	AUTO(mem) char *path = api_session_path(s->id, "/run");
	json_set(s->body, "prompt", prompt);
	t->task.request = api_start(&s->server->api, "POST", path, s->body, &ops, t);
	json_object_object_del(s->body, "prompt");
	return true;
}

/* Leaving its stream ends a turn too, and is the only way for one that is still queued. */
static void cancel(struct turn *t, bool now)
{
	struct err ignored;
	if (TAKE(t->cancelled, true) || now || !t->filter.started ||
	    !api_session_call(&t->task.server->api, t->feed.session->id, "POST", "/interrupt", NULL,
			      NULL, &ignored))
		finish(t, NULL);
}

void turn_cancel(struct task *t)
{
	cancel(OWNER(t, struct turn, task), false);
}

/* The newest come first, so those that are queued go before they can start. */
void turns_cancel(struct session *s, bool now)
{
	for (struct task *task = LIST_FIRST(&s->server->tasks), *next; task; task = next) {
		struct turn *t = OWNER(task, struct turn, task);
		next = LIST_NEXT(task, link);
		if (t->feed.session == s)
			cancel(t, now);
	}
}
