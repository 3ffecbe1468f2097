/* One turn: asking the model and running its calls until it has answered. */
#include "daemon/agent/turn.h"

#include "common/defer.h"
#include "common/mem.h"
#include "daemon/agent/batch.h"
#include "daemon/agent/compaction.h"
#include "daemon/agent/goal.h"
#include "daemon/agent/history.h"
#include "daemon/agent/mcp_watch.h"
#include "daemon/agent/system_prompt.h"
#include "daemon/call/tool_table.h"
#include "daemon/secrets/secrets.h"
#include "daemon/store/events.h"
#include "daemon/store/messages.h"
#include "daemon/store/requests.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/undo/checkpoint.h"

#include <assert.h>

struct turn {
	const struct prompt *prompt;
	const char *session;
	void (*on_end)(void *data);
	void *data;

	enum { LOADING, THINKING, CALLING, COMPACTING, AWAITING_SUBAGENTS, ENDING } phase;
	bool interrupted, announced;
	bool stale;	     /* the agent or model has changed */
	bool secrets_loaded; /* since the last step */
	bool compacted;	     /* since the last reply, so doing it again would not help */

	struct caller caller;
	struct authority *authority;
	struct secrets *secrets;
	struct model *model;
	struct conversation *conversation;
	struct history history;
	struct mcp_watch servers;
	struct batch *batch;
	struct compaction *compaction;
	struct checkpoint *checkpoint; /* NULL for a subagent, which shares its parent's */
	struct err failure;	       /* while it is ending */
	struct buf streamed;	       /* the text of the reply so far */
};

static void step(struct turn *t);

static json_object *end_event(const char *prompt, const char *status, const struct err *failure)
{
	json_object *event = json_strings("promptID", prompt, "status", status);
	if (failure)
		json_set(event, "error", json_from_err(failure));
	return event;
}

void turn_record_end(const char *session, const char *prompt, const char *status,
		     const struct err *failure)
{
	AUTO(json) json_object *event = end_event(prompt, status, failure);
	event_append(session, "turn.finished", event);
}

static void forget_conversation(struct turn *t)
{
	conversation_free(TAKE(t->conversation, NULL));
}

static void turn_on_recorded(void *turn)
{
	struct turn *t = turn;
	const struct err *failure = t->failure.kind ? &t->failure : NULL;
	store_begin();
	if (t->interrupted && t->streamed.size) {
		AUTO(json)
		json_object *partial = message_new("assistant", t->streamed.data, t->streamed.size);
		json_set_str(partial, "finish", "interrupted");
		messages_append(t->session, partial);
	}
	if (t->interrupted || failure) {
		history_repair(t->session);
		goal_halt(t->session);
	}
	sessions_set_turn(t->session, NULL);
	turn_record_end(t->session, t->prompt->id.text,
			t->interrupted ? "interrupted"
			: failure      ? "failed"
				       : "completed",
			t->interrupted ? NULL : failure);
	struct err unstored;
	if (!store_commit(&unstored)) {
		/* Even on a full disk, whoever waits for this turn must hear that it is over. */
		AUTO(json) json_object *event = end_event(t->prompt->id.text, "failed", &unstored);
		event_preview(t->session, "turn.finished", event);
	}

	void (*on_end)(void *) = t->on_end;
	void *data = t->data;
	drop_caller(&t->caller);
	drop_mcp_watch(&t->servers);
	drop_authority(&t->authority);
	drop_secrets(&t->secrets);
	drop_model(&t->model);
	drop_buf(&t->streamed);
	free(t);
	on_end(data);
}

/* The turn is over only once its changes are on record, so that no later edit can pass for one. */
static void finish(struct turn *t, const struct err *failure)
{
	assert(t->phase != ENDING);
	forget_conversation(t);
	t->phase = ENDING;
	if (failure)
		t->failure = *failure;
	if (!t->checkpoint || !checkpoint_close(t->checkpoint))
		defer(turn_on_recorded, t);
}

/* Goes on to the next step, unless there is a reason to stop. */
static void turn_on_phase_end(void *data, const struct err *failure)
{
	struct turn *t = data;
	t->batch = NULL;
	if (failure || t->interrupted)
		finish(t, failure);
	else
		step(t);
}

static void turn_on_compacted(void *data, const struct err *failure)
{
	struct turn *t = data;
	t->compaction = NULL;
	t->compacted = true;
	t->history.tokens = 0;
	if (t->prompt->delivery == DELIVER_COMPACT)
		finish(t, failure);
	else
		turn_on_phase_end(t, failure);
}

static void compact(struct turn *t)
{
	struct err e;
	forget_conversation(t);
	t->phase = COMPACTING;
	t->compaction =
		compaction_start(t->session, t->model, t->secrets, turn_on_compacted, t, &e);
	if (!t->compaction)
		finish(t, &e);
}

void turn_warn(const char *session, const char *message)
{
	AUTO(json) json_object *event = json_strings("message", message);
	store_begin();
	event_append(session, "warning", event);
	store_commit_or_log();
}

static void follow_servers(struct turn *t)
{
	if (mcp_watch_look(&t->servers, t->authority, t->session))
		forget_conversation(t);
}

/* The model has answered. The turn is over unless there is more for it to hear or to do. */
static void conclude(struct turn *t)
{
	struct err e;
	follow_servers(t);
	store_begin();
	bool awaited = session_subagents(t->session);
	bool more = session_take_steering(t->session) || (!awaited && goal_continue(t->session));
	if (!store_commit(&e))
		finish(t, &e);
	else if (more)
		step(t);
	else if (awaited)
		t->phase = AWAITING_SUBAGENTS;
	else
		finish(t, NULL);
}

static void turn_on_reply(void *data, json_object *take_message, const struct err *failure)
{
	struct turn *t = data;
	AUTO(json) json_object *message = take_message;
	buf_cut(&t->streamed, 0);
	if (!message) {
		if (failure->kind == ERR_OVERFLOW && !t->compacted &&
		    config_bool(t->authority->config, "compaction.auto"))
			compact(t);
		else
			finish(t, failure);
		return;
	}
	struct err e;
	t->compacted = false;
	store_begin();
	history_add_reply(&t->history, message);
	if (str_eq(json_str(message, "finish"), "length"))
		turn_warn(
			t->session,
			"the reply was cut off at the model's output limit; see the provider's maxTokens");
	if (!store_commit(&e)) {
		finish(t, &e);
	} else if ((t->batch = batch_start(&t->caller, message, turn_on_phase_end, t))) {
		t->phase = CALLING;
	} else {
		conclude(t);
	}
}

static void turn_on_text(void *data, const char *text, size_t size, bool reasoning)
{
	struct turn *t = data;
	AUTO(json) json_object *event = json_object_new_object();
	json_set(event, "text", json_new_text(text, size));
	if (!reasoning)
		json_set_int(event, "offset", (int64_t)t->streamed.size);
	event_preview(t->session, reasoning ? "reasoning.delta" : "text.delta", event);
	if (!reasoning)
		buf_add(&t->streamed, text, size);
}

static void turn_on_retry(void *data, const char *why, int64_t delay_ms)
{
	struct turn *t = data;
	AUTO(json) json_object *event = json_strings("message", why);
	json_set_int(event, "delay", delay_ms);
	event_preview(t->session, "retry", event);
	buf_cut(&t->streamed, 0);
}

static void turn_on_warning(void *data, const char *message)
{
	turn_warn(((struct turn *)data)->session, message);
}

static void ask_model(struct turn *t)
{
	static const struct reply_ops ops = { turn_on_text, turn_on_retry, turn_on_reply,
					      turn_on_warning };
	t->phase = THINKING;
	conversation_reply(t->conversation, t->secrets, &ops, t);
	authority_warm(t->authority);
	static const struct checkpoint_ops checkpoint_ops = { turn_on_warning, turn_on_recorded };
	if (!t->checkpoint && !t->prompt->parent)
		t->checkpoint = checkpoint_open(t->session, t->authority, &checkpoint_ops, t);
}

static void turn_on_system_prompt(void *data, const struct system_prompt *p)
{
	struct turn *t = data;
	if (t->interrupted) {
		finish(t, NULL);
		return;
	}
	STRV_EACH (problem, &p->problems)
		turn_warn(t->session, problem);
	AUTO(json) json_object *tools = tools_offered(t->authority, p->has_skills);
	t->conversation = conversation_new(t->model, p->text.data, json_count(tools) ? tools : NULL,
					   history_next, &t->history);
	ask_model(t);
}

static void think(struct turn *t)
{
	follow_servers(t);
	t->phase = LOADING;
	if (t->conversation)
		ask_model(t);
	else
		system_prompt_load(t->authority, turn_on_system_prompt, t);
}

bool turn_possible(const struct authority *a, struct err *e)
{
	if (a->resolution.kind != RESOLUTION_REFUSED || !contract_grants(a->contract, "shell") ||
	    gate_denies_all(&a->gate, "shell"))
		return true;
	return fail(e, ERR_SANDBOX, 0, "%s", a->resolution.refusal);
}

static void announce(struct turn *t)
{
	const struct authority *a = t->authority;
	sessions_select(t->session, t->caller.agent, t->prompt->model);
	AUTO(json)
	json_object *event = json_strings("promptID", t->prompt->id.text, "agent",
					  a->contract->name, "model", model_name(t->model));
	json_set_int(event, "contextLimit", model_context_limit(t->model));
	json_set(event, "sandbox", resolution_json(&a->resolution));
	event_append(t->session, "turn.started", event);
	AUTO(strv) struct strv warnings = { 0 };
	invocation_warnings(a->invocation, &warnings);
	strv_extend(&warnings, config_warnings(a->config)->items);
	STRV_EACH (warning, &warnings)
		turn_warn(t->session, warning);
	if (a->resolution.warning)
		turn_warn(t->session, a->resolution.warning);
}

static bool configure(struct turn *t, struct err *e)
{
	const struct authority *a = t->authority;
	AUTO(stored_session) struct stored_session session = { 0 };
	if (!turn_possible(a, e) || !sessions_get(t->session, &session, e))
		return false;
	const char *model = t->announced ? NULL : t->prompt->model;
	drop_model(&t->model);
	if (!model_resolve(a->config, a->invocation, session_model(&session, a->contract, model),
			   &t->model, e))
		return false;
	t->history.tokens = session.context_tokens;
	if (TAKE(t->announced, true))
		return true;
	store_begin();
	announce(t);
	return store_commit(e);
}

static void turn_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	struct turn *t = data;
	struct err e;
	drop_authority(&t->authority);
	t->authority = take_a;
	if (!take_a)
		finish(t, failure);
	else
		turn_on_phase_end(t, t->interrupted || configure(t, &e) ? NULL : &e);
}

static void load(struct turn *t)
{
	forget_conversation(t);
	t->phase = LOADING;
	t->stale = false;
	authority_load(&(struct authority_request){ .invocation = t->prompt->invocation,
						    .session = t->session,
						    .agent = t->caller.agent,
						    .parent = t->prompt->parent },
		       turn_on_authority, t);
}

static void turn_on_secrets(void *data, struct secrets *take_s)
{
	struct turn *t = data;
	drop_secrets(&t->secrets);
	t->secrets = take_s;
	t->secrets_loaded = true;
	turn_on_phase_end(t, NULL);
}

static void step(struct turn *t)
{
	if (t->stale) {
		load(t);
	} else if (!TAKE(t->secrets_loaded, false)) {
		t->phase = LOADING;
		secrets_load(t->authority, NULL, turn_on_secrets, t);
	} else if (t->prompt->delivery == DELIVER_COMPACT ||
		   (!t->compacted && config_bool(t->authority->config, "compaction.auto") &&
		    compaction_due(t->model, t->history.tokens))) {
		compact(t);
	} else {
		session_take_steering(t->session);
		think(t);
	}
}

static void begin(struct turn *t)
{
	struct err e;
	AUTO(stored_session) struct stored_session session = { 0 };
	if (!sessions_get(t->session, &session, &e)) {
		finish(t, &e);
		return;
	}
	t->caller.agent = xstrdup(t->prompt->agent ?: session.agent);
	store_begin();
	history_deliver(t->session, t->prompt->id.text);
	requests_shelve(t->session);
	sessions_set_turn(t->session, t->prompt->id.text);
	turn_on_phase_end(t, store_commit(&e) ? NULL : &e);
}

struct turn *turn_start(const struct prompt *p, void (*on_end)(void *data), void *data)
{
	struct turn *t = NEW(struct turn);
	*t = (struct turn){ .prompt = p,
			    .session = p->asker.session.text,
			    .on_end = on_end,
			    .data = data,
			    .stale = true,
			    .caller = { .prompt = p, .history = &t->history },
			    .history.session = p->asker.session.text };
	begin(t);
	return t;
}

void turn_interrupt(struct turn *t)
{
	if (t->phase == ENDING)
		return;
	t->interrupted = true;
	if (t->phase == CALLING) {
		batch_cancel(t->batch);
	} else if (t->phase != LOADING) {
		if (t->compaction)
			compaction_cancel(t->compaction);
		finish(t, NULL);
	}
}

void turn_wake(struct turn *t)
{
	if (t->phase == AWAITING_SUBAGENTS)
		conclude(t);
}

void turn_reconfigure(struct turn *t, const char *agent)
{
	t->stale = true;
	if (!agent)
		return;
	free(t->caller.agent);
	t->caller.agent = xstrdup(agent);
}
