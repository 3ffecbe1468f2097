/* The route that explains the permission gate. */
#include "daemon/http/routes.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/call/permission_report.h"
#include "daemon/call/tool_table.h"
#include "daemon/http/handler.h"
#include "daemon/process/git_inquiry.h"
#include "daemon/store/sessions.h"

struct inquiry {
	struct request *request;
	struct authority *authority;
	struct git_facts *git_facts;
};

static json_object *report_for(struct inquiry *inquiry)
{
	json_object *body = inquiry->request->body;
	struct permission_query q = { .permission = json_str(body, "permission"),
				      .resource = json_str(body, "resource") ?: "*",
				      .expected_git_head = json_str(body, "expectedGitHead"),
				      .git_facts = git_facts_use(&inquiry->git_facts,
								 inquiry->authority) };
	const struct tool *tool = q.permission ? tool_find(q.permission) : NULL;
	q.side_effect = !tool || !tool->reads_only;
	return permission_report(inquiry->authority, &q);
}

/* As for a real call, the report is made again until Git has answered all that it asks. */
static void inquiry_advance(void *data)
{
	struct inquiry *inquiry = data;
	AUTO(json) json_object *report = report_for(inquiry);
	if (git_facts_inquire(inquiry->git_facts, inquiry_advance, inquiry))
		return;
	request_reply(inquiry->request, TAKE(report, NULL));
	drop_git_facts(&inquiry->git_facts);
	drop_authority(&inquiry->authority);
	free(inquiry);
	host_release();
}

static bool inquiry_start(struct request *r, struct authority *a, UNUSED struct err *e)
{
	struct inquiry *inquiry = NEW(struct inquiry);
	*inquiry = (struct inquiry){ .request = r, .authority = authority_ref(a) };
	host_hold();
	inquiry_advance(inquiry);
	return true;
}

bool route_debug_permissions(struct request *r, struct err *e)
{
	if (json_str(r->body, "resource") && !json_str(r->body, "permission"))
		return fail(e, ERR_INVALID, 0,
			    "a resource needs a permission, such as shell or read");
	const char *id = json_str(r->body, "session");
	AUTO(stored_session) struct stored_session session = { 0 };
	if (id && !sessions_get(id, &session, e))
		return false;
	struct authority_request what = { .session = id,
					  .agent = json_str(r->body, "agent") ?: session.agent };
	return request_load_authority(r, session.directory, what, inquiry_start, e);
}
