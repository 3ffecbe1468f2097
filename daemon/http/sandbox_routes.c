/* The route that diagnoses the sandbox. */
#include "daemon/http/routes.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/process/sandbox_report.h"

struct asker {
	struct request *request; /* NULL once the client has left */
};

static void asker_on_gone(void *data)
{
	((struct asker *)data)->request = NULL;
}

static void asker_on_report(void *data, json_object *take_report)
{
	AUTO(mem) struct asker *asker = data;
	if (asker->request)
		request_reply(asker->request, take_report);
	else
		json_object_put(take_report);
	host_release();
}

static void asker_on_authority(void *data, struct authority *take_a, const struct err *e)
{
	if (take_a) {
		diagnosis_start(take_a, asker_on_report, data);
		return;
	}
	AUTO(mem) struct asker *asker = data;
	if (asker->request)
		request_fail(asker->request, e);
	host_release();
}

bool route_debug_sandbox(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	if (!request_invocation(r, NULL, &invocation, e))
		return false;
	struct asker *asker = NEW(struct asker);
	asker->request = r;
	r->on_gone = asker_on_gone;
	r->data = asker;
	host_hold();
	authority_load(&(struct authority_request){ .invocation = invocation,
						    .agent = json_str(r->body, "agent"),
						    .diagnose = true,
						    .mode = json_str(r->body, "mode"),
						    .network = json_str(r->body, "network") },
		       asker_on_authority, asker);
	return true;
}
