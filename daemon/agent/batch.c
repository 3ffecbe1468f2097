/* Running the calls of one reply. */
#include "daemon/agent/batch.h"

#include "common/mem.h"
#include "daemon/agent/goal.h"
#include "daemon/base/host.h"
#include "daemon/call/call.h"
#include "daemon/call/tool_table.h"
#include "daemon/store/store.h"

enum { SIDE_BY_SIDE_MAX = 16, FAILURES_MAX = 4 };

enum company { ALONE, READERS, DELEGATES };

struct slot {
	struct batch *batch;
	json_object *part;
	struct call *call; /* while it is open */
	bool ended;
	enum call_status status;
	struct buf output;
	json_object *images;
};

struct batch {
	struct caller *caller;
	json_object *message;
	void (*done)(void *data, const struct err *failure);
	void *data;
	struct slot *slots;
	size_t count, started, stored, open;
	enum company company; /* of the open calls */
	bool cancelled, unstored;
	struct err failure;
};

void drop_caller(struct caller *c)
{
	free(c->agent);
	free(c->failing);
}

static const char *session_of(const struct batch *b)
{
	return b->caller->prompt->asker.session.text;
}

static enum company company_of(const struct slot *s)
{
	const struct tool *t = tool_find(json_str(s->part, "name"));
	return !t ? ALONE : t->delegates ? DELEGATES : t->reads_only ? READERS : ALONE;
}

static void store_ready(struct batch *b)
{
	for (; b->stored < b->count && b->slots[b->stored].ended; b->stored++) {
		struct slot *s = &b->slots[b->stored];
		b->caller->history->tokens +=
			history_add_result(session_of(b), s->part, call_status_name(s->status),
					   s->output.data, s->output.size, s->images);
		drop_buf(&s->output);
		drop_json(&s->images);
	}
}

/* Only a call that changes something and succeeds can be expected to cure the failure. */
static void watch_for_loop(struct slot *s, const struct call *c)
{
	struct caller *caller = s->batch->caller;
	if (c->status == CALL_COMPLETED && !c->details.exit) {
		if (!c->tool->reads_only)
			caller->failures = 0;
		return;
	}
	const char *name = json_str(s->part, "name");
	char *failing = xformat("%s %s", name, json_text(c->input, NULL));
	caller->failures = str_eq(failing, caller->failing) ? caller->failures + 1 : 1;
	free(TAKE(caller->failing, failing));
	if (caller->failures == FAILURES_MAX - 1)
		buf_add_str(&s->output,
			    "\n[This very call keeps failing, and one more failure ends "
			    "the turn. Try something else, or tell the user.]");
	if (caller->failures >= FAILURES_MAX)
		err_set(&s->batch->failure, ERR_PROVIDER, 0,
			"stopped: the model repeated one failing %s call %d times. Tell it what to do "
			"differently",
			name, FAILURES_MAX);
}

static void slot_on_result(void *data, struct call *c)
{
	struct slot *s = data;
	s->ended = true;
	s->status = c->status;
	s->output = TAKE(c->output, (struct buf){ 0 });
	s->images = TAKE(c->images, NULL);
	watch_for_loop(s, c);
	store_ready(s->batch);
}

static void slot_on_ask(UNUSED void *data, json_object *request, UNUSED bool waiting)
{
	store_begin();
	goal_follow_asks(request);
	store_commit_or_log();
}

static void drive(struct batch *b);

static void slot_on_done(void *data, struct call *c)
{
	struct slot *s = data;
	s->batch->unstored |= c->unstored != NULL;
	if (c->unstored)
		s->batch->failure = *c->unstored;
	else if (c->status == CALL_UNCERTAIN && host.draining) /* the broker is gone */
		err_set(&s->batch->failure, ERR_SANDBOX, 0, "%s", c->details.error);
	s->call = NULL;
	s->batch->open--;
	drive(s->batch);
}

static void slot_start(struct slot *s)
{
	static const struct call_ops ops = { slot_on_ask, slot_on_result, slot_on_done };
	const struct caller *caller = s->batch->caller;
	struct call_request request = { .id = json_str(s->part, "id"),
					.name = json_str(s->part, "name") ?: "",
					.input = json_at(s->part, "input"),
					.problem = json_str(s->part, "problem"),
					.asker = caller->prompt->asker,
					.invocation = caller->prompt->invocation,
					.in_turn = true,
					.origin = "model" };
	s->batch->company = company_of(s);
	s->batch->open++;
	s->call = call_start(&request, &ops, s);
}

static bool may_start(const struct batch *b)
{
	if (b->cancelled || b->failure.kind || b->started == b->count)
		return false;
	return !b->open || (b->company != ALONE && b->open < SIDE_BY_SIDE_MAX &&
			    b->company == company_of(&b->slots[b->started]));
}

static void skip_rest(struct batch *b)
{
	for (size_t i = b->started; i < b->count; i++) {
		b->slots[i].ended = true;
		b->slots[i].status = CALL_FAILED;
		buf_add_str(&b->slots[i].output, "not run: the turn was stopped first");
	}
	store_begin();
	store_ready(b);
	store_commit_or_log();
}

static void drive(struct batch *b)
{
	while (may_start(b))
		slot_start(&b->slots[b->started++]);
	if (b->open)
		return;
	/* After a failed commit the gap is left to history_repair, which keeps the order. */
	if (b->started < b->count && !b->unstored)
		skip_rest(b);
	AUTO(mem) struct batch *ended = b;
	free(b->slots);
	drop_json(&b->message);
	ended->done(ended->data, ended->failure.kind ? &ended->failure : NULL);
}

struct batch *batch_start(struct caller *c, json_object *message,
			  void (*done)(void *data, const struct err *failure), void *data)
{
	AUTO(mem) struct batch *b = NEW(struct batch);
	JSON_EACH (part, json_at(message, "parts"))
		if (str_eq(json_str(part, "type"), "call"))
			*PUSH(b->slots, b->count) = (struct slot){ .batch = b, .part = part };
	if (!b->count)
		return NULL;
	b->caller = c;
	b->message = json_object_get(message);
	b->done = done;
	b->data = data;
	drive(b);
	return TAKE(b, NULL);
}

void batch_cancel(struct batch *b)
{
	b->cancelled = true;
	for (size_t i = 0; i < b->started; i++)
		if (b->slots[i].call)
			call_cancel(b->slots[i].call);
}
