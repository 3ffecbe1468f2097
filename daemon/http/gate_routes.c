/* The route that explains the permission gate. */
#include "daemon/http/routes.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/call/permission_report.h"
#include "daemon/call/tool_table.h"
#include "daemon/process/git_facts.h"
#include "daemon/store/sessions.h"

struct inquiry {
	struct request *request; /* NULL once the client has left */
	struct authority *authority;
	struct git_facts *git_facts;
};

static void inquiry_on_gone(void *data)
{
	((struct inquiry *)data)->request = NULL;
}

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

static void inquiry_end(struct inquiry *inquiry)
{
	drop_git_facts(&inquiry->git_facts);
	drop_authority(&inquiry->authority);
	free(inquiry);
	host_release();
}

/* As for a real call, the report is made again until Git has answered all that it asks. */
static void inquiry_advance(void *data)
{
	struct inquiry *inquiry = data;
	AUTO(json) json_object *report = inquiry->request ? report_for(inquiry) : NULL;
	if (report && git_facts_inquire(inquiry->git_facts, inquiry_advance, inquiry))
		return;
	if (report)
		request_reply(inquiry->request, TAKE(report, NULL));
	inquiry_end(inquiry);
}

static void inquiry_on_authority(void *data, struct authority *take_a, const struct err *e)
{
	struct inquiry *inquiry = data;
	inquiry->authority = take_a;
	if (take_a) {
		inquiry_advance(inquiry);
		return;
	}
	if (inquiry->request)
		request_fail(inquiry->request, e);
	inquiry_end(inquiry);
}

bool route_debug_permissions(struct request *r, struct err *e)
{
	if (json_str(r->body, "resource") && !json_str(r->body, "permission"))
		return fail(e, ERR_INVALID, 0,
			    "a resource needs a permission, such as shell or read");
	const char *id = json_str(r->body, "session");
	AUTO(stored_session) struct stored_session session = { 0 };
	AUTO(invocation) struct invocation *invocation = NULL;
	if ((id && !sessions_get(id, &session, e)) ||
	    !request_invocation(r, session.directory, &invocation, e))
		return false;
	struct inquiry *inquiry = NEW(struct inquiry);
	inquiry->request = r;
	r->on_gone = inquiry_on_gone;
	r->data = inquiry;
	host_hold();
	authority_load(
		&(struct authority_request){ .invocation = invocation,
					     .session = id,
					     .agent = json_str(r->body, "agent") ?: session.agent },
		inquiry_on_authority, inquiry);
	return true;
}
