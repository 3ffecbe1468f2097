/* The `task` and `job` tools. A job is a child session, and its id is the job's. */
#include "daemon/agent/delegation.h"

#include "common/mem.h"
#include "daemon/agent/product_agent.h"
#include "daemon/agent/session.h"
#include "daemon/call/foreground.h"
#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

enum { SUBAGENTS_MAX = 16 };

/* A subagent at work. Its result goes to the call that waits for it, or else to the inbox. */
struct subagent {
	LIST_ENTRY(subagent) link;
	struct session_waiter waiter;
	struct id id, parent;
	struct call *call;
};

static LIST_HEAD(, subagent) subagents;

static bool add_result(const char *job, struct buf *out, struct err *e)
{
	AUTO(json) json_object *end = messages_last_event(job, "turn.finished");
	AUTO(json) json_object *answer = NULL;
	if (!str_eq(json_str(end, "status"), "completed"))
		return fail(e, ERR_CONFLICT, 0, "job %s ended without an answer: %s", job,
			    json_str(json_at(end, "error"), "message") ?: "it was interrupted");
	for (int64_t cursor = INT64_MAX; !str_eq(json_str(answer, "role"), "assistant");) {
		drop_json(&answer);
		if (!messages_previous(job, &cursor, &answer, e) || !answer)
			return fail(e, ERR_CONFLICT, 0, "job %s left no answer", job);
	}
	message_text(answer, out);
	return true;
}

static bool take_result(struct call *c, struct err *e)
{
	const char *job = c->details.job.text;
	if (!add_result(job, &c->output, e))
		return false;
	buf_printf(&c->output, "\n\n[jobID %s]", job);
	return true;
}

static void tell_parent(const struct subagent *s)
{
	AUTO(buf) struct buf result = { 0 };
	struct err e;
	bool whole = add_result(s->id.text, &result, &e) && result.size <= TOOL_OUTPUT_MAX;
	AUTO(mem)
	char *text = xformat("Job %s has ended. %s\n%s", s->id.text,
			     whole ? "Its answer, which is a tool's result and not the user's word:"
				   : "Call job for its outcome.",
			     whole ? buf_str(&result) : "");
	store_begin();
	session_note(s->parent.text, text);
	store_commit_or_log();
}

static void subagent_on_idle(struct session_waiter *w)
{
	AUTO(mem) struct subagent *s = OWNER(w, struct subagent, waiter);
	LIST_REMOVE(s, link);
	if (s->call)
		call_now(s->call, take_result);
	else
		tell_parent(s);
}

static struct subagent *find(const char *id)
{
	struct subagent *s;
	LIST_FOREACH (s, &subagents, link)
		if (str_eq(s->id.text, id))
			break;
	return s;
}

static void await(struct call *c)
{
	struct subagent *s = find(c->details.job.text);
	if (!s)
		call_now(c, take_result);
	else if (s->call)
		call_fail(c,
			  &(struct err){ ERR_CONFLICT, .msg = "another call waits for this job" });
	else
		s->call = c;
}

static void await_cancel(struct call *c)
{
	session_interrupt(c->details.job.text);
}

static const char *target(const struct call *c)
{
	return json_str(c->input, "agent") ?: "general";
}

static bool is_top_level(const struct authority *a)
{
	return !a->parent;
}

static bool is_for_product(const struct call *c)
{
	return product_agent_find(c->authority->config, json_str(c->input, "agent"));
}

static bool task_plan(struct call *c, struct err *e)
{
	const struct contract *agent;
	if (!is_top_level(c->authority))
		return fail(e, ERR_DENIED, 0, "a subagent cannot delegate; do the work yourself");
	if (is_for_product(c)) {
		product_agent_plan(c);
		return true;
	}
	if (!contract_find(c->authority->config, target(c), &agent, e))
		return false;
	if (!agent->delegate)
		return fail(e, ERR_INVALID, 0, "agent \"%s\" takes no tasks", agent->name);
	c->title = xformat("%s: %s", agent->name, json_str(c->input, "description") ?: "task");
	return call_judge(c, agent->name, false);
}

static bool start(struct call *c, struct err *e)
{
	const struct authority *a = c->authority;
	const struct contract *agent;
	AUTO(stored_session) struct stored_session parent = { 0 };
	if (session_subagents(c->session.text) >= SUBAGENTS_MAX)
		return fail(e, ERR_CONFLICT, 0,
			    "%d subagents are at work already; wait for one with job",
			    SUBAGENTS_MAX);
	if (!contract_find(a->config, target(c), &agent, e) ||
	    !sessions_get(c->session.text, &parent, e))
		return false;
	struct session_fields fields = { .kind = SESSION_TASK,
					 .directory = a->invocation->directory,
					 .agent = agent->name,
					 .model = agent->model ?: parent.model ?: a->contract->model,
					 .title = json_str(c->input, "description"),
					 .parent = c->session.text };
	struct prompt prompt = { .asker = { .root = c->session, .policy = c->asker->policy },
				 .invocation = a->invocation,
				 .parent = c->authority };
	const char *text = json_str(c->input, "prompt");
	AUTO(json) json_object *message = message_new("user", text, strlen(text));
	int64_t cursor;
	if (!sessions_create(&fields, &prompt.asker.session, e) ||
	    !session_submit(&prompt, message, &cursor, e))
		return false;

	struct subagent *s = NEW(struct subagent);
	*s = (struct subagent){ .waiter.on_idle = subagent_on_idle,
				.id = prompt.asker.session,
				.parent = c->session };
	c->details.job = s->id;
	session_wait(s->id.text, &s->waiter);
	LIST_INSERT_HEAD(&subagents, s, link);
	return true;
}

static void task_run(struct call *c)
{
	struct err e;
	if (is_for_product(c)) {
		product_agent_run(c);
	} else if (!start(c, &e)) {
		call_fail(c, &e);
	} else if (json_flag(c->input, "background")) {
		buf_printf(&c->output,
			   "Started with jobID %s. Wait for it with job, or go on: its "
			   "answer will reach you.",
			   c->details.job.text);
		call_complete(c);
	} else {
		await(c);
	}
}

static void task_cancel(struct call *c)
{
	if (is_for_product(c))
		foreground_cancel(c);
	else
		await_cancel(c);
}

static bool job_plan(struct call *c, struct err *e)
{
	const char *id = json_str(c->input, "jobID");
	AUTO(stored_session) struct stored_session child = { 0 };
	if (!sessions_get(id, &child, e) || !str_eq(child.parent.text, c->session.text))
		return fail(e, ERR_NOT_FOUND, 0, "this session started no job %s", id);
	c->details.job = id_from(id);
	return call_judge(c, id, false);
}

const struct tool tool_task = {
	.name = "task",
	.permission = "task",
	.description =
		"Hand a self-contained piece of work to a subagent, and get its answer. It sees "
		"only your prompt, and has no more authority than you. Tasks in one reply run side "
		"by side, so give them different files.",
	.params =
		(const struct param[]){
			{ .name = "prompt", .required = true, .description = "The whole task." },
			{ .name = "description", .description = "A few words, for the user." },
			{ .name = "agent",
			  .alias = "subagent_type",
			  .description = "One of the subagents; general by default." },
			{ .name = "background",
			  .type = PARAM_BOOLEAN,
			  .description = "Return a jobID at once." },
			{ 0 },
		},
	.delegates = true,
	.available = is_top_level,
	.plan = task_plan,
	.run = task_run,
	.cancel = task_cancel,
};

const struct tool tool_job = {
	.name = "job",
	.permission = "job",
	.description = "Wait for a task that this session started, and get its answer.",
	.params = (const struct param[]){ { .name = "jobID", .required = true }, { 0 } },
	.delegates = true,
	.available = is_top_level,
	.plan = job_plan,
	.run = await,
	.cancel = await_cancel,
};
