/* What tools share when they plan and run. */
#include "daemon/tools/tool.h"

#include "common/mem.h"

#include <uv.h>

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
