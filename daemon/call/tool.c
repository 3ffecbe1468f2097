/* What tools share when they plan and run. */
#include "daemon/call/tool.h"

#include "common/mem.h"
#include "daemon/call/masking.h"

#include <uv.h>

enum { PINS_MAX = 800 };

struct call_pin {
	char *spelled;
	enum pin_use use;
	struct pinned *pinned;
};

bool call_pin(struct call *c, const char *spelled, enum pin_use use, struct pinned **out,
	      struct err *e)
{
	const char *permission = c->tool->permission;
	for (size_t i = 0; i < c->pin_count; i++)
		if (c->pins[i].use == use && str_eq(c->pins[i].spelled, spelled))
			return pinned_judge(*out = c->pins[i].pinned, c->authority, spelled, use,
					    permission, &c->verdict, e);
	if (c->pin_count == PINS_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "one call names at most %d paths", PINS_MAX);
	struct call_pin *pin = PUSH(c->pins, c->pin_count);
	*pin = (struct call_pin){ xstrdup(spelled), use, NULL };
	bool sound =
		pinned_new(c->authority, spelled, use, permission, &c->verdict, &pin->pinned, e);
	*out = pin->pinned;
	return sound;
}

void call_unpin(struct call *c)
{
	for (size_t i = 0; i < c->pin_count; i++) {
		free(c->pins[i].spelled);
		pinned_free(c->pins[i].pinned);
	}
	free(TAKE(c->pins, NULL));
	c->pin_count = 0;
}

bool call_judge(struct call *c, const char *resource, bool side_effect)
{
	c->title = c->title ?: xstrdup(resource);
	gate_judge(&c->authority->gate, c->tool->permission, resource, resource, side_effect,
		   &c->verdict);
	return true;
}

void call_fail_interrupted(struct call *c)
{
	call_fail(c, &(struct err){ .kind = ERR_CONFLICT, .msg = "interrupted" });
}

void call_now(struct call *c, bool (*work)(struct call *, struct err *))
{
	struct err e;
	if (work(c, &e))
		call_complete(c);
	else
		call_fail(c, &e);
}

struct command *call_start_command(struct call *c, const struct launch *l, command_end_fn *on_end,
				   void *data, struct err *e)
{
	struct command_request request = { .authority = c->authority,
					   .admitted = &c->verdict,
					   .launch = l,
					   .session = c->session,
					   .task = c->id,
					   .on_preview = masking_catch_up };
	return command_start(&request, on_end, data, e);
}

struct work {
	uv_work_t request;
	struct call *call;
	bool (*work)(struct call *, struct err *);
	void (*after)(struct call *);
	bool succeeded;
	struct err failure;
};

static void work_off_loop(uv_work_t *request)
{
	struct work *w = OWNER(request, struct work, request);
	w->succeeded = w->work(w->call, &w->failure);
}

static void work_on_done(uv_work_t *request, UNUSED int status)
{
	AUTO(mem) struct work *w = OWNER(request, struct work, request);
	if (w->succeeded)
		w->after(w->call);
	else
		call_fail(w->call, &w->failure);
}

void call_work(struct call *c, bool (*work)(struct call *, struct err *),
	       void (*after)(struct call *))
{
	struct work *w = NEW(struct work);
	*w = (struct work){ .call = c, .work = work, .after = after ?: call_complete };
	uv_queue_work(uv_default_loop(), &w->request, work_off_loop, work_on_done);
}
