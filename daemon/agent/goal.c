/* A session's goal, and the `goal` tool. */
#include "daemon/agent/goal.h"

#include "common/mem.h"
#include "daemon/call/tool.h"
#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <inttypes.h>

enum { DEFAULT_TURNS = 10, TURNS_MAX = 100, OBJECTIVE_MAX = 8 << 10 };

/* The goal, if any, with `tokens` brought up to date; or a blank one that starts counting now. */
static json_object *load(const char *id, bool blank)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err left_to_the_commit;
	sessions_get(id, &session, &left_to_the_commit);
	int64_t spent = session.spent_tokens;
	json_object *goal = blank ? json_object_new_object() : json_object_get(session.goal);
	if (blank)
		json_set_int(goal, "tokensBefore", spent);
	if (goal)
		json_set_int(goal, "tokens", spent - json_int(goal, "tokensBefore", 0));
	return goal;
}

static bool has_status(json_object *goal, const char *status)
{
	return str_eq(json_str(goal, "status"), status);
}

static bool is_open(json_object *goal)
{
	return has_status(goal, "active") || has_status(goal, "paused");
}

static void save(const char *session, json_object *goal, const char *status)
{
	json_set_str(goal, "status", status);
	sessions_set_plan(session, NULL, goal);
}

static void move_open(const char *session, const char *status)
{
	AUTO(json) json_object *goal = load(session, false);
	if (is_open(goal) && !has_status(goal, status))
		save(session, goal, status);
}

static bool shows_in(const struct pending *p, const void *session)
{
	return str_eq(json_str(p->body, "sessionID"), session) ||
	       str_eq(json_str(p->body, "rootID"), session);
}

void goal_follow_asks(json_object *request)
{
	const char *sessions[] = { json_str(request, "sessionID"), json_str(request, "rootID") };
	for (size_t i = 0; i < COUNT(sessions); i++)
		move_open(sessions[i], pending_find(shows_in, sessions[i]) ? "paused" : "active");
}

void goal_halt(const char *session)
{
	move_open(session, "stopped");
}

bool goal_continue(const char *session)
{
	AUTO(json) json_object *goal = load(session, false);
	/* One that is still paused waited for a call that has ended without its reply. */
	if (!is_open(goal))
		return false;
	int64_t turns = json_int(goal, "turns", 0) + 1, max_turns = json_int(goal, "maxTurns", 0);
	bool spent = turns >= max_turns ||
		     json_int(goal, "tokens", 0) >= (json_int(goal, "maxTokens", 0) ?: INT64_MAX);
	json_set_int(goal, "turns", turns);
	save(session, goal, spent ? "exhausted" : "active");
	if (spent)
		return false;
	AUTO(mem)
	char *text =
		xformat("The goal is still open (turn %" PRId64 " of %" PRId64 "): %s\nGo on with "
			"it. Once it is met and checked, call goal with action complete; if you "
			"cannot go on without the user, with action block.",
			turns + 1, max_turns, json_str(goal, "objective"));
	AUTO(json) json_object *message = message_new_note(text);
	messages_append(session, message);
	return true;
}

static const char *action_of(const struct call *c)
{
	return json_str(c->input, "action") ?: json_at(c->input, "objective") ? "set" : "get";
}

static bool goal_plan(struct call *c, struct err *e)
{
	const char *action = action_of(c);
	const char *objective = json_str(c->input, "objective");
	if (str_eq(action, "set") &&
	    (!objective || !*objective || strlen(objective) > OBJECTIVE_MAX))
		return fail(e, ERR_INVALID, 0, "goal: set needs an objective of up to %d bytes",
			    OBJECTIVE_MAX);
	if (json_int(c->input, "maxTurns", 0) > TURNS_MAX)
		return fail(e, ERR_INVALID, 0, "goal: maxTurns may be at most %d", TURNS_MAX);
	c->title = xformat("%s%s%s", action, objective ? " " : "", objective ?: "");
	return call_judge(c, action, false);
}

/* Restating an open goal keeps its budget, or the model could go on for ever. */
static json_object *set(const struct call *c, json_object *open)
{
	bool keep = is_open(open);
	json_object *goal = keep ? json_object_get(open) : load(c->session.text, true);
	json_set_str(goal, "objective", json_str(c->input, "objective"));
	if (!keep) {
		json_set_int(goal, "turns", 0);
		json_set_int(goal, "maxTurns", json_int(c->input, "maxTurns", 0) ?: DEFAULT_TURNS);
		json_set_int(goal, "maxTokens", json_int(c->input, "maxTokens", 0));
	}
	return goal;
}

static bool act(struct call *c, struct err *e)
{
	const char *action = action_of(c);
	AUTO(json) json_object *open = load(c->session.text, false);
	AUTO(json) json_object *goal = str_eq(action, "set") ? set(c, open) : json_object_get(open);
	if (!goal)
		return fail(e, ERR_NOT_FOUND, 0, "this session has no goal; set one first");
	store_begin();
	if (!str_eq(action, "get"))
		save(c->session.text, goal,
		     str_eq(action, "set")     ? "active"
		     : str_eq(action, "block") ? "blocked"
					       : "complete");
	buf_add_str(&c->output, json_text(goal, NULL));
	return store_commit(e);
}

const struct tool tool_goal = {
	.name = "goal",
	.permission = "goal",
	.description =
		"Set an objective that you are prompted to go on with after each answer, until "
		"you complete or block it or its budget is spent. Only when the user asks you to "
		"keep going until something is achieved.",
	.params =
		(const struct param[]){
			{ .name = "action",
			  .description = "By default set, or get without an objective.",
			  .choices = (const char *const[]){ "set", "get", "complete", "block",
							    NULL } },
			{ .name = "objective" },
			{ .name = "maxTurns",
			  .type = PARAM_INTEGER,
			  .description = "10 by default." },
			{ .name = "maxTokens", .type = PARAM_INTEGER },
			{ 0 },
		},
	.leaves_files = true,
	.plan = goal_plan,
	.run_now = act,
};
