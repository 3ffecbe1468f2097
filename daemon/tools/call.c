/* The one way in: validate, contract, rules, risk, approval, run, record. */
#include "daemon/tools/call.h"

#include "common/mem.h"
#include "daemon/gate/approval.h"
#include "daemon/host.h"
#include "daemon/store/store.h"
#include "daemon/tools/mcp.h"
#include "daemon/tools/record.h"
#include "daemon/tools/spool.h"
#include "daemon/tools/table.h"

/* A call with what only this path may see. */
struct passage {
	struct call call;
	LIST_ENTRY(passage) link;
	const struct call_ops *ops;
	void *data;

	struct asker asker;
	struct invocation *invocation;
	struct authority *parent;
	char *problem;
	bool withdraw_asks, in_turn;
	struct tool mcp_tool; /* for a name that the table lacks */

	enum { LOADING, JUDGING, AWAITING_CHECKPOINT, RUNNING, ENDED } phase;
	bool cancelled;
	struct call_record record;
	struct approval approval;
	struct config_work *config_work;
};

static LIST_HEAD(, passage) passages;

static struct passage *passage_of(struct call *c)
{
	return OWNER(c, struct passage, call);
}

const char *call_status_name(enum call_status status)
{
	static const char *const names[] = { "completed", "denied", "failed", "uncertain" };
	return names[status];
}

struct call *call_new(const struct call_request *r, const struct call_ops *ops, void *data)
{
	struct passage *p = NEW(struct passage);
	*p = (struct passage){
		.call = { .id = r->id ? id_from(r->id) : id_new("call"),
			  .session = r->asker.session,
			  .asker = &p->asker,
			  .attachment = r->attachment,
			  .tool = r->tool ?: tool_find(r->name),
			  .input = json_object_get(r->input),
			  .details = json_object_new_object() },
		.ops = ops,
		.data = data,
		.asker = r->asker,
		.invocation = invocation_ref(r->invocation),
		.parent = r->parent ? authority_ref(r->parent) : NULL,
		.problem = xstrdup(r->problem),
		.withdraw_asks = r->withdraw_asks,
		.in_turn = r->in_turn,
		.record = { .began = now_ms(),
			    .name = xstrndup(r->name, 128),
			    .agent = xstrdup(r->agent),
			    .origin = xstrdup(r->origin) },
	};
	return &p->call;
}

static void passage_free(struct passage *p)
{
	struct call *c = &p->call;
	drop_json(&c->input);
	drop_json(&c->details);
	drop_json(&c->images);
	drop_buf(&c->output);
	drop_verdict(&c->verdict);
	drop_authority(&c->authority);
	free(c->title);
	drop_approval(&p->approval);
	drop_authority(&p->parent);
	drop_invocation(&p->invocation);
	free(p->problem);
	free(p->record.name);
	free(p->record.agent);
	free(p->record.origin);
	free(p);
}

static void add_error(struct call *c, enum call_status status, const char *message)
{
	c->status = status;
	json_set_str(c->details, "error", message);
	buf_end_line(&c->output);
	buf_add_str(&c->output, message);
}

static const char *unrun_decision(const struct passage *p)
{
	bool unanswered =
		p->approval.about && json_count(p->approval.responses) < p->call.verdict.ask_count;
	return p->call.status == CALL_DENIED ? "deny" : unanswered ? "ask" : "none";
}

void call_complete(struct call *c)
{
	struct passage *p = passage_of(c);
	bool ran = TAKE(p->phase, ENDED) == RUNNING;
	checkpoint_leave(&c->effect);
	if (c->state && c->tool->release)
		c->tool->release(c);
	call_unpin(c);
	if (p->config_work)
		config_work_end(p->config_work);
	spool_bound_output(c);

	struct err e;
	store_begin();
	if (!ran)
		record_decision(&p->record, c, unrun_decision(p), p->approval.responses);
	record_outcome(&p->record, c);
	if (p->ops->on_result)
		p->ops->on_result(p->data, c);
	c->unstored = store_commit(&e) ? NULL : &e;
	if (c->unstored && ran) {
		err_add_context(&e, "the call ran, but its result could not be stored");
		add_error(c, CALL_UNCERTAIN, e.msg);
	}

	LIST_REMOVE(p, link);
	p->ops->on_done(p->data, c);
	passage_free(p);
	host_release();
}

void call_fail(struct call *c, const struct err *e)
{
	json_set_str(c->details, "code", err_code(e->kind));
	add_error(c, e->kind == ERR_DENIED ? CALL_DENIED : CALL_FAILED, e->msg);
	call_complete(c);
}

/* The number of a row that was rolled back would go to another call. */
static bool commit_decision(struct passage *p, bool allowed, struct err *e)
{
	int64_t row = p->record.row;
	store_begin();
	record_decision(&p->record, &p->call, allowed ? "allow" : "ask", p->approval.responses);
	if (allowed)
		record_start(&p->record, &p->call);
	if (store_commit(e))
		return true;
	p->record.row = row;
	return false;
}

/* A call is on record as started before anything of it happens. */
static bool run(struct passage *p, struct err *e)
{
	struct call *c = &p->call;
	if (!commit_decision(p, true, e))
		return false;
	p->phase = RUNNING;
	/* launch_start does the same for commands. */
	if (str_eq(c->tool->permission, "edit") || c->tool == &p->mcp_tool)
		p->config_work = config_work_begin(c->authority->config);
	c->tool->run(c);
	return true;
}

static void passage_on_checkpoint(struct effect *effect)
{
	struct call *c = OWNER(effect, struct call, effect);
	struct err e;
	if (!run(passage_of(c), &e))
		call_fail(c, &e);
}

/* A turn changes no file until its checkpoint is complete. */
static bool run_undoably(struct passage *p, struct err *e)
{
	struct call *c = &p->call;
	const struct tool *t = c->tool;
	c->effect.writes_git = c->verdict.git_metadata;
	c->effect.external |= !t->delegates && !str_eq(t->permission, "shell");
	c->effect.on_ready = passage_on_checkpoint;
	/* A subagent's calls come here themselves. An outside agent's do not. */
	bool indirect = t->delegates && !c->effect.external;
	if (!p->in_turn || t->reads_only || indirect || t->leaves_files ||
	    !checkpoint_enter(p->asker.root.text, c->authority, &c->effect))
		return run(p, e);
	p->phase = AWAITING_CHECKPOINT;
	return true;
}

static void tell_ask(struct passage *p, json_object *request, bool waiting)
{
	if (p->ops->on_ask)
		p->ops->on_ask(p->data, request, waiting);
}

static bool seek_approval(struct passage *p, struct err *e)
{
	switch (approval_advance(&p->approval, e)) {
	case APPROVAL_GIVEN:
		return run_undoably(p, e);
	case APPROVAL_WAITING:
		tell_ask(p, p->approval.pending.body, true);
		return true;
	default:
		return false;
	}
}

static void passage_on_answer(struct approval *a, json_object *request)
{
	struct passage *p = OWNER(a, struct passage, approval);
	struct err e;
	tell_ask(p, request, false);
	if (!seek_approval(p, &e))
		call_fail(&p->call, &e);
}

static bool ask(struct passage *p, struct err *e)
{
	struct call *c = &p->call;
	p->approval = (struct approval){
		.asker = &p->asker,
		.verdict = &c->verdict,
		.about = json_strings("callID", c->id.text, "tool", c->tool->name, "title",
				      c->title),
		.on_answer = passage_on_answer,
	};
	json_object *preview = c->tool->preview ? c->tool->preview(c) : NULL;
	if (preview)
		json_set(p->approval.about, "preview", preview);
	return commit_decision(p, false, e) && seek_approval(p, e);
}

static bool admit(struct passage *p, struct err *e)
{
	struct call *c = &p->call;
	if (p->problem)
		return fail(e, ERR_INVALID, 0, "the call was not run: %s", p->problem);
	if (!c->tool && mcp_tool_define(c->authority, p->record.name, &p->mcp_tool))
		c->tool = &p->mcp_tool;
	if (!c->tool)
		return fail(e, ERR_INVALID, 0, "there is no tool named \"%s\"", p->record.name);
	if (!tool_check_input(c->tool, c->input, e))
		return false;
	const char *agent = authority_withholder(c->authority, c->tool->name);
	if (agent)
		return fail(e, ERR_DENIED, 0,
			    "tool %s was refused: the contract of agent \"%s\" does not name it",
			    c->tool->name, agent);
	if (!c->tool->plan(c, e))
		return false;
	if (c->verdict.action == ACTION_DENY)
		return fail(e, ERR_DENIED, 0, "tool %s was refused: %s", c->tool->name,
			    c->verdict.reason);
	return c->verdict.action == ACTION_ASK ? ask(p, e) : run_undoably(p, e);
}

static void fail_as_cancelled(struct call *c)
{
	call_fail(c, &(struct err){ .kind = ERR_CONFLICT, .msg = "interrupted before it ran" });
}

static void passage_on_authority(void *data, struct authority *take_a, const struct err *problem)
{
	struct passage *p = data;
	struct err e;
	p->call.authority = take_a;
	p->phase = JUDGING;
	if (p->cancelled)
		fail_as_cancelled(&p->call);
	else if (!take_a || !admit(p, &e))
		call_fail(&p->call, take_a ? &e : problem);
}

void call_start(struct call *c)
{
	struct passage *p = passage_of(c);
	host_hold();
	LIST_INSERT_HEAD(&passages, p, link);
	p->cancelled = host.draining;
	authority_load(&(struct authority_request){ .invocation = p->invocation,
						    .session = c->session.text,
						    .agent = p->record.agent,
						    .parent = p->parent },
		       passage_on_authority, p);
}

void call_cancel(struct call *c)
{
	struct passage *p = passage_of(c);
	if (TAKE(p->cancelled, true))
		return;
	if (p->approval.pending.body) {
		pending_leave(&p->approval.pending, p->withdraw_asks);
		fail_as_cancelled(c);
	} else if (p->phase == AWAITING_CHECKPOINT) {
		fail_as_cancelled(c);
	} else if (p->phase == RUNNING && c->tool->cancel) {
		c->tool->cancel(c);
	}
}

static struct passage *find(const char *session, bool cancelled_too)
{
	struct passage *p;
	LIST_FOREACH (p, &passages, link)
		if ((!session || str_eq(p->call.session.text, session)) &&
		    (cancelled_too || !p->cancelled))
			break;
	return p;
}

bool calls_open(const char *session)
{
	return find(session, true);
}

void calls_cancel(const char *session)
{
	for (struct passage *p; (p = find(session, false));)
		call_cancel(&p->call);
}

json_object *call_result(const struct call *c)
{
	json_object *result =
		json_strings("callID", c->id.text, "status", call_status_name(c->status));
	json_set(result, "output", json_new_text(c->output.data, c->output.size));
	json_object_object_foreach (c->details, key, value)
		json_set(result, key, json_object_get(value));
	if (c->images)
		json_set(result, "images", json_object_get(c->images));
	return result;
}
