/* Sessions at work. */
#include "daemon/agent/session.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/agent/history.h"
#include "daemon/agent/leftovers.h"
#include "daemon/agent/turn.h"
#include "daemon/base/host.h"
#include "daemon/call/background.h"
#include "daemon/call/call.h"
#include "daemon/store/events.h"
#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <assert.h>
#include <sys/param.h>

enum { QUEUE_MAX = 256, TITLE_MAX = 80 };

struct session {
	LIST_ENTRY(session) link;
	struct id id;
	struct prompt *prompt; /* the turn's */
	struct turn *turn;
	int64_t began;
	bool interrupted;
	TAILQ_HEAD(, prompt) queue;
	size_t queued;
	LIST_HEAD(, session_waiter) waiters;
};

static LIST_HEAD(, session) working;

static struct session *find(const char *id)
{
	struct session *s;
	LIST_FOREACH (s, &working, link)
		if (str_eq(s->id.text, id))
			break;
	return s;
}

static void prompt_free(struct prompt *p)
{
	drop_invocation(&p->invocation);
	drop_authority(&p->parent);
	free(p->agent);
	free(p->model);
	free(p);
}

static void enqueue(struct session *s, const struct prompt *p)
{
	struct prompt *copy = NEW(struct prompt);
	*copy = *p;
	copy->invocation = p->invocation ? invocation_ref(p->invocation) : NULL;
	copy->parent = p->parent ? authority_ref(p->parent) : NULL;
	copy->agent = xstrdup(p->agent);
	copy->model = xstrdup(p->model);
	TAILQ_INSERT_TAIL(&s->queue, copy, link);
	s->queued++;
}

static struct prompt *dequeue(struct session *s, struct prompt *p)
{
	TAILQ_REMOVE(&s->queue, p, link);
	s->queued--;
	return p;
}

static bool deliver_all(struct session *s, bool steering_too)
{
	size_t before = s->queued;
	if (!before)
		return false;
	store_begin();
	for (struct prompt *p = TAILQ_FIRST(&s->queue), *next; p; p = next) {
		next = TAILQ_NEXT(p, link);
		if (p->delivery == DELIVER_NOTE || (steering_too && p->delivery == DELIVER_STEER)) {
			history_deliver(s->id.text, p->id.text);
			prompt_free(dequeue(s, p));
		}
	}
	return store_commit_or_log() && s->queued < before;
}

bool session_take_steering(const char *id)
{
	return deliver_all(find(id), true);
}

static bool is_child(const struct session *s, const char *parent)
{
	return s->turn && s->prompt->parent && str_eq(s->prompt->asker.root.text, parent);
}

static void interrupt_turn(struct session *s)
{
	if (!s->turn || TAKE(s->interrupted, true))
		return;
	background_cancel(s->id.text, s->began);
	turn_interrupt(s->turn);
}

/* Those of a session's subagents, or all for NULL. */
static void interrupt_turns(const char *parent)
{
	struct session *s;
	LIST_FOREACH (s, &working, link)
		if (!parent || is_child(s, parent))
			interrupt_turn(s);
}

static void go_idle(struct session *s)
{
	LIST_REMOVE(s, link);
	while (!LIST_EMPTY(&s->waiters)) {
		struct session_waiter *w = LIST_FIRST(&s->waiters);
		LIST_REMOVE(w, link);
		w->on_idle(w);
	}
	free(s);
	host_release();
}

static void advance(struct session *s);

static void session_on_turn_end(void *data)
{
	struct session *s = data;
	struct id root = s->prompt->parent ? s->prompt->asker.root : id_from(NULL);
	if (s->prompt->parent) /* nobody else can read or cancel a subagent's commands */
		background_cancel(s->id.text, 0);
	s->turn = NULL;
	prompt_free(TAKE(s->prompt, NULL));
	interrupt_turns(s->id.text);
	advance(s);
	struct session *parent = find(root.text);
	if (parent && parent->turn)
		turn_wake(parent->turn);
}

static void advance(struct session *s)
{
	assert(!s->turn && !s->prompt);
	deliver_all(s, false);
	while (host.draining && s->queued) /* their messages stay in the inbox */
		prompt_free(dequeue(s, TAILQ_FIRST(&s->queue)));
	if (!s->queued) {
		go_idle(s);
		return;
	}
	s->prompt = dequeue(s, TAILQ_FIRST(&s->queue));
	s->began = now_ms();
	s->interrupted = false;
	s->turn = turn_start(s->prompt, session_on_turn_end, s);
}

static void suggest_title(const char *id, json_object *message)
{
	AUTO(buf) struct buf text = { 0 };
	message_text(message, &text);
	const char *line = buf_str(&text) + strspn(buf_str(&text), " \t\r\n");
	size_t size = MIN(strcspn(line, "\r\n"), TITLE_MAX);
	AUTO(mem) char *title = xstrndup(line, text_whole(line, size));
	if (*title)
		sessions_suggest_title(id, title);
}

bool session_submit(struct prompt *p, json_object *message, int64_t *cursor, struct err *e)
{
	const char *id = p->asker.session.text;
	struct session *s = find(id);
	if (host.draining)
		return fail(e, ERR_CONFLICT, 0, "the daemon is stopping; try again");
	if (s && s->queued >= QUEUE_MAX)
		return fail(e, ERR_CONFLICT, 0,
			    "%d prompts are queued already; wait for the session", QUEUE_MAX);
	if (!leftovers_close(id, e))
		return false;
	p->id = id_new("msg");
	AUTO(json) json_object *event = json_strings("promptID", p->id.text);
	store_begin();
	*cursor = event_append(id, "prompt.queued", event);
	if (message) {
		json_set_str(message, "id", p->id.text);
		inbox_add(id, p->id.text, message);
		suggest_title(id, message);
	}
	if (!store_commit(e))
		return false;
	if (s) {
		enqueue(s, p);
		if (s->turn)
			turn_wake(s->turn);
		return true;
	}
	s = NEW(struct session);
	s->id = p->asker.session;
	TAILQ_INIT(&s->queue);
	LIST_INSERT_HEAD(&working, s, link);
	host_hold();
	enqueue(s, p);
	advance(s);
	return true;
}

void session_note(const char *id, const char *text)
{
	struct prompt note = { .id = id_new("msg"), .delivery = DELIVER_NOTE };
	AUTO(json) json_object *message = message_new_note(text);
	struct session *s = find(id);
	if (s) {
		inbox_add(id, note.id.text, message);
		enqueue(s, &note);
	} else {
		history_repair(id);
		messages_append(id, message);
	}
}

void session_reconfigure(const char *id, const char *agent)
{
	struct session *s = find(id);
	if (s && s->turn)
		turn_reconfigure(s->turn, agent);
}

void session_interrupt(const char *id)
{
	struct session *s = find(id);
	if (s)
		interrupt_turn(s);
	interrupt_turns(id);
	calls_cancel(id);
}

void session_withdraw(const char *id, const char *prompt)
{
	struct session *s = find(id);
	if (!s)
		return;
	struct prompt *p;
	TAILQ_FOREACH (p, &s->queue, link)
		if (str_eq(p->id.text, prompt))
			break;
	if (p) {
		store_begin();
		inbox_remove(id, prompt);
		turn_record_end(id, prompt, "interrupted", NULL);
		store_commit_or_log();
		prompt_free(dequeue(s, p));
	} else if (s->turn && str_eq(s->prompt->id.text, prompt)) {
		interrupt_turn(s);
	}
}

void sessions_stop(void)
{
	interrupt_turns(NULL);
}

const char *session_model(const struct stored_session *session, const struct contract *agent,
			  const char *chosen)
{
	return chosen ?: session->model ?: agent->model;
}

bool session_working(const char *id)
{
	return find(id);
}

size_t session_subagents(const char *id)
{
	size_t count = 0;
	struct session *s;
	LIST_FOREACH (s, &working, link)
		count += is_child(s, id);
	return count;
}

bool session_wait(const char *id, struct session_waiter *w)
{
	struct session *s = find(id);
	if (s)
		LIST_INSERT_HEAD(&s->waiters, w, link);
	return s;
}

void session_unwait(struct session_waiter *w)
{
	LIST_REMOVE(w, link);
}
