/* The one way in: the steps that every tool call takes, whoever asks for it.
 *
 * Any step may wait. The world moves meanwhile, so the call then starts over: it gets the authority
 * of the moment, and is judged again. It keeps the paths that it has pinned, the answers that it
 * has, and its place in the checkpoint, so a step that has had its wait does not wait again. What
 * runs has thus passed every step since the last wait. */
#include "daemon/call/call.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/call/approval.h"
#include "daemon/call/masking.h"
#include "daemon/call/mcp_tools.h"
#include "daemon/call/record.h"
#include "daemon/call/tool_table.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <assert.h>
#include <uv.h>

enum {
	STARTS_MAX = 256,   /* a call whose circumstances never settle fails */
	BRIEF_LOAD_MS = 25, /* an authority that took longer to load is out of date already */
	MASK_ON_LOOP_MAX = 256 << 10, /* masking more output would hold the loop up */
};

enum step {
	STEP_PARENT,
	STEP_AUTHORITY,
	STEP_SECRETS,
	STEP_FRESHNESS,
	STEP_VALIDATE,
	STEP_CONTRACT,
	STEP_JUDGE,
	STEP_INPUT_MASKS,
	STEP_ASK,
	STEP_CHECKPOINT,
	STEP_RECORD,
	STEP_QUEUE,
	STEP_RUN,
	/* Every call takes these, at whichever step it has ended. */
	STEP_NEW_SECRETS,
	STEP_MASK,
	STEP_STORE,
};

enum progress {
	STEP_FAILED,
	STEP_DONE,
	STEP_STALE,   /* what the earlier steps found is out of date, so the call starts over */
	STEP_WAITING, /* until call_resume, call_complete or call_fail */
};

/* A call with what only this path may see. */
struct call_state {
	struct call call;
	LIST_ENTRY(call_state) link;
	const struct call_ops *ops;
	void *data;

	struct asker asker;
	struct invocation *invocation;
	char *problem;
	bool follows_agent, withdraw_asks, in_turn;
	struct tool mcp_tool; /* for a name that the table lacks */

	enum step step;
	enum step ended_at; /* the last that it reached, up to STEP_RUN */
	bool waiting;
	unsigned starts;
	uv_timer_t wake; /* steps are taken from here alone, and so never inside another's call */

	struct authority *parent;
	int64_t load_began;
	bool reloading;
	struct approval approval;
	bool in_checkpoint, announced;
	struct call_record record;
	struct config_work *config_work;
};

static LIST_HEAD(, call_state) open_calls;

static struct call_state *state_of(struct call *c)
{
	return OWNER(c, struct call_state, call);
}

static enum progress done_if(bool succeeded)
{
	return succeeded ? STEP_DONE : STEP_FAILED;
}

static void release_tool(struct call *c)
{
	if (c->state && c->tool->release)
		c->tool->release(c->state);
	c->state = NULL;
}

/* All of it may borrow from the authority. */
static void forget_plan(struct call *c)
{
	release_tool(c);
	drop_verdict(&c->verdict);
	drop_buf(&c->output);
}

/* The caller frees *out. */
static bool stored_agent(const struct id *id, char **out, struct err *e)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	if (!sessions_get(id->text, &session, e))
		return false;
	*out = xstrdup(session.agent);
	return true;
}

static void state_on_parent(void *data, struct authority *take_a, const struct err *failure)
{
	struct call_state *s = data;
	drop_authority(&s->parent);
	s->parent = take_a;
	if (take_a)
		call_resume(&s->call);
	else
		call_fail(&s->call, failure);
}

/* A subagent gets no more than the session that it works for has now. */
static enum progress load_parent(struct call_state *s, struct err *e)
{
	AUTO(mem) char *agent = NULL;
	s->load_began = now_ms();
	if (++s->starts > STARTS_MAX)
		return done_if(fail(e, ERR_CONFLICT, 0,
				    "the call was not run: what it depends on kept changing while "
				    "it waited; try again"));
	if (str_eq(s->asker.root.text, s->asker.session.text))
		return STEP_DONE;
	if (!stored_agent(&s->asker.root, &agent, e))
		return STEP_FAILED;
	authority_load(
		&(struct authority_request){ s->invocation, s->asker.root.text, .agent = agent },
		state_on_parent, s);
	return STEP_WAITING;
}

static void state_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	struct call *c = data;
	if (!take_a) {
		call_fail(c, failure);
		return;
	}
	forget_plan(c);
	drop_authority(&c->authority);
	c->authority = take_a;
	call_resume(c);
}

static enum progress load_authority(struct call_state *s, struct err *e)
{
	char *agent = NULL;
	if (s->follows_agent) {
		if (!stored_agent(&s->asker.session, &agent, e))
			return STEP_FAILED;
		free(TAKE(s->record.agent, agent));
	}
	authority_load(&(struct authority_request){ .invocation = s->invocation,
						    .session = s->asker.session.text,
						    .agent = s->record.agent,
						    .parent = s->parent },
		       state_on_authority, &s->call);
	return STEP_WAITING;
}

static enum progress load_secrets(struct call_state *s, UNUSED struct err *e)
{
	if (!masking_applies(&s->call))
		return STEP_DONE;
	masking_load(&s->call, call_resume);
	return STEP_WAITING;
}

/* A load reads the configuration first, and may then wait for the sandbox's probe, during which a
 * rule can change. So a slow load is repeated. The second is accepted however long it took: it
 * finds the probe done, unless that fails each time, and the call would then never go on. */
static enum progress reload_if_slow(struct call_state *s, UNUSED struct err *e)
{
	s->reloading = !s->reloading && now_ms() - s->load_began > BRIEF_LOAD_MS;
	return s->reloading ? STEP_STALE : STEP_DONE;
}

static enum progress validate(struct call_state *s, struct err *e)
{
	struct call *c = &s->call;
	if (s->problem)
		return done_if(fail(e, ERR_INVALID, 0, "the call was not run: %s", s->problem));
	if (!c->tool || c->tool == &s->mcp_tool)
		c->tool = mcp_tool_define(c->authority, s->record.name, &s->mcp_tool) ? &s->mcp_tool
										      : NULL;
	if (!c->tool)
		return done_if(
			fail(e, ERR_INVALID, 0, "there is no tool named \"%s\"", s->record.name));
	return done_if(tool_check_input(c->tool, c->input, e));
}

static enum progress check_contract(struct call_state *s, struct err *e)
{
	const char *tool = s->call.tool->name;
	const char *agent = authority_withholder(s->call.authority, tool);
	return done_if(!agent ||
		       fail(e, ERR_DENIED, 0,
			    "tool %s was refused: the contract of agent \"%s\" does not name it",
			    tool, agent));
}

/* A line can ask only so many questions, so these waits do not count towards STARTS_MAX. */
static void state_on_git_answer(void *data)
{
	struct call_state *s = data;
	s->starts--;
	call_resume(&s->call);
}

static enum progress judge(struct call_state *s, struct err *e)
{
	struct call *c = &s->call;
	forget_plan(c);
	free(TAKE(c->title, NULL));
	drop_strv(&c->effect.paths);
	if (!c->tool->plan(c, e))
		return STEP_FAILED;
	if (git_facts_inquire(c->git_facts, state_on_git_answer, s))
		return STEP_WAITING;
	return done_if(!verdict_denies(&c->verdict) ||
		       fail(e, ERR_DENIED, 0, "tool %s was refused: %s", c->tool->name,
			    c->verdict.reason ?: "nothing judged it"));
}

/* A secret file that the plan names may lie outside the project, and is read on the next start. */
static enum progress check_input_masks(struct call_state *s, struct err *e)
{
	if (!masking_applies(&s->call))
		return STEP_DONE;
	if (masking_lacks_files(&s->call))
		return STEP_STALE;
	return done_if(masking_check_input(&s->call, e));
}

/* If the commit fails, the row's number is forgotten: SQLite would give it to another call. */
static bool commit_decision(struct call_state *s, struct err *e)
{
	bool admitted = s->call.verdict.admitted;
	int64_t row = s->record.row;
	store_begin();
	record_decision(&s->record, &s->call, admitted ? "allow" : "ask", s->approval.responses);
	if (admitted && !TAKE(s->announced, true))
		record_start(&s->record, &s->call);
	if (store_commit(e))
		return true;
	s->record.row = row;
	return false;
}

/* Keeps the paths that the plan named, which entering the checkpoint again will need. */
static void leave_checkpoint(struct call_state *s)
{
	struct effect *effect = &s->call.effect;
	struct strv paths = TAKE(effect->paths, (struct strv){ 0 });
	effect->failed = true; /* it has touched nothing yet */
	checkpoint_leave(effect);
	effect->paths = paths;
	s->in_checkpoint = false;
}

static void tell_ask(struct call_state *s, json_object *request, bool waiting)
{
	if (s->ops->on_ask)
		s->ops->on_ask(s->data, request, waiting);
}

static void state_on_answer(struct approval *a, json_object *request)
{
	struct call_state *s = OWNER(a, struct call_state, approval);
	struct err e;
	tell_ask(s, request, false);
	if (approval_stands(a, &e))
		call_resume(&s->call);
	else
		call_fail(&s->call, &e);
}

static struct ask_subject describe(struct call *c)
{
	json_object *preview = c->tool->preview ? c->tool->preview(c) : NULL;
	mask_json(c->secrets, preview); /* an MCP client may be the one to show it */
	return (struct ask_subject){ c->id.text, c->tool->name, c->title, preview };
}

static enum progress ask(struct call_state *s, struct err *e)
{
	if (s->call.verdict.action == ACTION_ASK)
		approval_describe(&s->approval, describe(&s->call));
	if (approval_admit(&s->approval))
		return STEP_DONE;
	if (!commit_decision(s, e))
		return STEP_FAILED;
	enum approval_state state = approval_advance(&s->approval, e);
	if (state != APPROVAL_WAITING)
		return done_if(state == APPROVAL_GIVEN);
	/* What changes while a person decides is not the call's doing. */
	leave_checkpoint(s);
	tell_ask(s, s->approval.pending.body, true);
	return STEP_WAITING;
}

static void state_on_checkpoint(struct effect *effect)
{
	call_resume(OWNER(effect, struct call, effect));
}

/* A turn changes no file until its checkpoint is complete. */
static enum progress enter_checkpoint(struct call_state *s, UNUSED struct err *e)
{
	struct call *c = &s->call;
	const struct tool *t = c->tool;
	if (s->in_checkpoint && c->effect.writes_git == c->verdict.git_metadata)
		return STEP_DONE;
	leave_checkpoint(s);
	c->effect.writes_git = c->verdict.git_metadata;
	c->effect.external |= !t->delegates && !str_eq(t->permission, "shell");
	c->effect.on_ready = state_on_checkpoint;
	/* A subagent's calls come here themselves. An outside agent's do not. */
	bool indirect = t->delegates && !c->effect.external;
	if (!s->in_turn || t->reads_only || indirect || t->leaves_files)
		return STEP_DONE;
	s->in_checkpoint = checkpoint_enter(s->asker.root.text, c->authority, &c->effect);
	return s->in_checkpoint ? STEP_WAITING : STEP_DONE;
}

/* A call is on record as started before anything of it happens, and so that watchers see it while
 * it waits for a server. */
static enum progress record(struct call_state *s, struct err *e)
{
	return done_if(commit_decision(s, e));
}

static enum progress queue(struct call_state *s, UNUSED struct err *e)
{
	struct call *c = &s->call;
	if (!c->tool->waits || !c->tool->waits(c))
		return STEP_DONE;
	c->waited = true;
	return STEP_WAITING;
}

static enum progress run(struct call_state *s, UNUSED struct err *e)
{
	struct call *c = &s->call;
	assert(c->verdict.admitted && !verdict_denies(&c->verdict));
	/* A project config that appears while an agent's call runs is not the user's. launch_start
	 * sees to that for commands. */
	if (str_eq(c->tool->permission, "edit") || c->tool == &s->mcp_tool)
		s->config_work = config_work_begin(c->authority->config);
	if (c->tool->run_now)
		call_now(c, c->tool->run_now);
	else if (c->tool->run_off_loop)
		call_work(c, c->tool->run_off_loop, NULL);
	else
		c->tool->run(c);
	return STEP_WAITING;
}

/* What has run may have made or changed the very file that its output shows. */
static enum progress load_new_secrets(struct call_state *s, struct err *e)
{
	bool may_have_written = s->call.verdict.admitted && !s->call.tool->reads_only;
	return may_have_written ? load_secrets(s, e) : STEP_DONE;
}

static enum progress mask(struct call_state *s, struct err *e)
{
	struct call *c = &s->call;
	if (!masking_applies(c))
		return STEP_DONE;
	if (c->output.size <= MASK_ON_LOOP_MAX)
		return done_if(masking_cover_result(c, e));
	call_work(c, masking_cover_result, call_resume);
	return STEP_WAITING;
}

static void add_error(struct call *c, enum call_status status, const char *message)
{
	c->status = status;
	free(TAKE(c->details.error, xstrdup(message)));
	buf_end_line(&c->output);
	buf_add_str(&c->output, message);
}

static const char *unrun_decision(const struct call_state *s)
{
	if (s->call.status == CALL_DENIED)
		return "deny";
	return s->ended_at == STEP_ASK ? "ask" : s->ended_at == STEP_QUEUE ? "allow" : "none";
}

static void state_on_close(uv_handle_t *wake)
{
	AUTO(mem) struct call_state *s = OWNER(wake, struct call_state, wake);
	struct call *c = &s->call;
	drop_json(&c->input);
	drop_details(&c->details);
	drop_json(&c->images);
	drop_buf(&c->output);
	drop_verdict(&c->verdict);
	drop_authority(&c->authority);
	drop_secrets(&c->secrets);
	drop_strv(&c->secret_files);
	free(c->title);
	drop_approval(&s->approval);
	drop_authority(&s->parent);
	drop_invocation(&s->invocation);
	free(s->problem);
	free(s->record.name);
	free(s->record.agent);
	free(s->record.origin);
	host_release();
}

/* The last step, which waits only for the call to be freed. */
static enum progress store(struct call_state *s, struct err *e)
{
	struct call *c = &s->call;
	bool ran = s->ended_at == STEP_RUN;
	if (spool_shorten(&c->output, c->authority, c->session, c->id))
		c->details.task = c->id;

	store_begin();
	if (!ran)
		record_decision(&s->record, c, unrun_decision(s), s->approval.responses);
	record_outcome(&s->record, c);
	if (s->ops->on_result)
		s->ops->on_result(s->data, c);
	c->unstored = store_commit(e) ? NULL : e;
	if (c->unstored && ran) {
		err_add_context(e, "the call ran, but its result could not be stored");
		add_error(c, CALL_UNCERTAIN, e->msg);
	}

	LIST_REMOVE(s, link);
	s->ops->on_done(s->data, c);
	uv_close((uv_handle_t *)&s->wake, state_on_close);
	return STEP_WAITING;
}

static void fail_unrun(struct call *c)
{
	call_fail(c, &(struct err){ .kind = ERR_CONFLICT, .msg = "interrupted before it ran" });
}

static void cancel_run(struct call *c)
{
	if (c->tool->cancel)
		c->tool->cancel(c);
}

static const struct {
	enum progress (*take)(struct call_state *s, struct err *e);
	enum step resumes_at; /* after a wait; left out, the call starts over */
	/* Cuts the wait short. Left out, a cancellation takes effect once the wait is over. */
	void (*cancel)(struct call *c);
} steps[] = {
	[STEP_PARENT] = { load_parent, .resumes_at = STEP_AUTHORITY },
	[STEP_AUTHORITY] = { load_authority, .resumes_at = STEP_SECRETS },
	[STEP_SECRETS] = { load_secrets, .resumes_at = STEP_FRESHNESS },
	[STEP_FRESHNESS] = { .take = reload_if_slow },
	[STEP_VALIDATE] = { .take = validate },
	[STEP_CONTRACT] = { .take = check_contract },
	[STEP_JUDGE] = { judge, .cancel = fail_unrun },
	[STEP_INPUT_MASKS] = { .take = check_input_masks },
	[STEP_ASK] = { ask, .cancel = fail_unrun },
	[STEP_CHECKPOINT] = { enter_checkpoint, .cancel = fail_unrun },
	[STEP_RECORD] = { .take = record },
	[STEP_QUEUE] = { queue, .cancel = fail_unrun },
	[STEP_RUN] = { run, .cancel = cancel_run },
	[STEP_NEW_SECRETS] = { load_new_secrets, .resumes_at = STEP_MASK },
	[STEP_MASK] = { mask, .resumes_at = STEP_STORE },
	[STEP_STORE] = { .take = store },
};

static void take_step(struct call_state *s)
{
	struct err e;
	s->waiting = true;
	if (s->call.cancelled && s->step <= STEP_RUN) {
		fail_unrun(&s->call);
		return;
	}
	switch (steps[s->step].take(s, &e)) {
	case STEP_FAILED:
		call_fail(&s->call, &e);
		break;
	case STEP_DONE:
		s->step++;
		s->waiting = false;
		break;
	case STEP_STALE:
		call_resume(&s->call);
		break;
	case STEP_WAITING:
		break;
	}
}

static void state_on_wake(uv_timer_t *wake)
{
	struct call_state *s = OWNER(wake, struct call_state, wake);
	if (s->waiting && s->call.cancelled && steps[s->step].cancel)
		steps[s->step].cancel(&s->call);
	while (!s->waiting)
		take_step(s);
}

static void go_on_at(struct call_state *s, enum step step)
{
	s->step = step;
	s->waiting = false;
	uv_timer_start(&s->wake, state_on_wake, 0, 0);
}

void call_resume(struct call *c)
{
	struct call_state *s = state_of(c);
	assert(s->waiting && s->step != STEP_RUN); /* or the tool would run twice */
	/* What Git said before a later step's wait may no longer hold. */
	if (s->step > STEP_JUDGE)
		drop_git_facts(&c->git_facts);
	go_on_at(s, steps[s->step].resumes_at);
}

/* Every call ends here, from whichever step. */
void call_complete(struct call *c)
{
	struct call_state *s = state_of(c);
	assert(s->waiting && s->step <= STEP_RUN);
	assert(s->step == STEP_RUN || c->status != CALL_COMPLETED);
	s->ended_at = s->step;
	pending_leave(&s->approval.pending, s->withdraw_asks);
	drop_git_facts(&c->git_facts);
	c->effect.failed = c->status != CALL_COMPLETED;
	checkpoint_leave(&c->effect);
	release_tool(c);
	call_unpin(c);
	if (s->config_work)
		config_work_end(s->config_work);
	go_on_at(s, STEP_NEW_SECRETS);
}

void call_fail(struct call *c, const struct err *e)
{
	c->details.code = e->kind;
	add_error(c, e->kind == ERR_DENIED ? CALL_DENIED : CALL_FAILED, e->msg);
	call_complete(c);
}

struct call *call_start(const struct call_request *r, const struct call_ops *ops, void *data)
{
	struct call_state *s = NEW(struct call_state);
	*s = (struct call_state){
		.call = { .id = r->id ? id_from(r->id) : id_new("call"),
			  .session = r->asker.session,
			  .asker = &s->asker,
			  .attachment = r->attachment,
			  .tool = r->tool ?: tool_find(r->name),
			  .input = json_object_get(r->input),
			  .cancelled = host.draining },
		.ops = ops,
		.data = data,
		.asker = r->asker,
		.invocation = invocation_ref(r->invocation),
		.problem = xstrdup(r->problem),
		.follows_agent = !r->agent,
		.withdraw_asks = r->withdraw_asks,
		.in_turn = r->in_turn,
		.approval = { &s->asker, &s->call.verdict, .on_answer = state_on_answer },
		.record = { .began = now_ms(),
			    .name = xstrndup(r->name, 128),
			    .agent = xstrdup(r->agent),
			    .origin = xstrdup(r->origin) },
	};
	host_hold();
	LIST_INSERT_HEAD(&open_calls, s, link);
	uv_timer_init(uv_default_loop(), &s->wake);
	go_on_at(s, STEP_PARENT);
	return &s->call;
}

void call_cancel(struct call *c)
{
	if (!c->cancelled)
		uv_timer_start(&state_of(c)->wake, state_on_wake, 0, 0);
	c->cancelled = true;
}

static bool is_in(const struct call_state *s, const char *session)
{
	return !session || str_eq(s->call.session.text, session);
}

bool calls_open(const char *session)
{
	const struct call_state *s;
	LIST_FOREACH (s, &open_calls, link)
		if (is_in(s, session))
			return true;
	return false;
}

void calls_cancel(const char *session)
{
	struct call_state *s;
	LIST_FOREACH (s, &open_calls, link)
		if (is_in(s, session))
			call_cancel(&s->call);
}

json_object *call_result(const struct call *c)
{
	json_object *result =
		json_strings("callID", c->id.text, "status", call_status_name(c->status));
	json_set(result, "output", json_new_text(c->output.data, c->output.size));
	if (c->images)
		json_set(result, "images", json_object_get(c->images));
	return details_add_json(&c->details, result);
}
