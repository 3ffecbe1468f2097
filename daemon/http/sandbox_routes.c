/* The route that diagnoses the sandbox. */
#include "daemon/http/routes.h"

#include "daemon/base/host.h"
#include "daemon/http/handler.h"
#include "daemon/process/sandbox_report.h"

static void reply_with_report(void *request, json_object *take_report)
{
	request_reply(request, take_report);
	host_release();
}

static bool diagnose(struct request *r, struct authority *a, UNUSED struct err *e)
{
	host_hold();
	json_object *report = diagnosis_start(a, reply_with_report, r);
	if (report)
		reply_with_report(r, report);
	return true;
}

bool route_debug_sandbox(struct request *r, struct err *e)
{
	struct authority_request what = { .agent = json_str(r->body, "agent"),
					  .diagnose = true,
					  .mode = json_str(r->body, "mode"),
					  .network = json_str(r->body, "network") };
	return request_load_authority(r, NULL, what, diagnose, e);
}
