/* Routes for listing tools and calling one without a model, and for answering what calls ask. */
#include "common/mem.h"
#include "daemon/agent/replies.h"
#include "daemon/base/lane.h"
#include "daemon/call/approval.h"
#include "daemon/call/call.h"
#include "daemon/call/tool_table.h"
#include "daemon/files/instructions.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/store/requests.h"
#include "daemon/store/sessions.h"
#include "daemon/tools/question.h"

struct direct_call {
	struct request *request; /* NULL once the client has left */
	struct call *call;
};

static void direct_on_gone(void *data)
{
	struct direct_call *d = data;
	d->request = NULL;
	call_cancel(d->call);
}

static void direct_on_result(UNUSED void *data, struct call *c)
{
	sessions_touch(c->session.text);
}

/* With no turn to announce them, the configuration's warnings come with each result. */
static void add_warnings(struct call *c)
{
	AUTO(strv) struct strv all = { 0 };
	if (c->details.warning)
		strv_add(&all, c->details.warning);
	if (c->authority)
		strv_extend(&all, config_warnings(c->authority->config)->items);
	free(TAKE(c->details.warning, strv_join(&all, "\n")));
}

static void direct_on_done(void *data, struct call *c)
{
	AUTO(mem) struct direct_call *d = data;
	add_warnings(c);
	if (d->request)
		request_reply(d->request, call_result(c));
}

bool route_tool(struct request *r, struct err *e)
{
	static const struct call_ops ops = { .on_result = direct_on_result,
					     .on_done = direct_on_done };
	AUTO(invocation) struct invocation *invocation = NULL;
	AUTO(json)
	json_object *input = json_object_get(json_at(r->body, "input")) ?: json_object_new_object();
	struct call_request request = { .input = input, .origin = r->client };
	if (!member_string(r->body, "tool", NAME_MAX_BYTES, &request.name, e) ||
	    !request_asker(r, &request.asker, e) || !request_work(r, &invocation, e))
		return false;
	if (!request.name || !json_object_is_type(input, json_type_object))
		return fail(e, ERR_INVALID, 0, "send {\"tool\": \"NAME\", \"input\": {...}}");
	request.invocation = invocation;
	request.withdraw_asks = str_eq(r->session.kind, SESSION_MCP);
	struct direct_call *d = r->data = NEW(struct direct_call);
	*d = (struct direct_call){ r, call_start(&request, &ops, d) };
	r->on_gone = direct_on_gone;
	return true;
}

struct tool_listing {
	struct request *request;
	struct authority *authority;
	bool has_skills;
};

/* Off the loop. */
static void look_for_skills(void *data)
{
	struct tool_listing *l = data;
	l->has_skills = skills_exist(l->authority);
}

static void reply_with_tools(void *data)
{
	AUTO(mem) struct tool_listing *l = data;
	json_object *tools = tools_offered(l->authority, l->has_skills);
	JSON_EACH (shown, tools) {
		const struct tool *t = tool_find(json_str(shown, "name"));
		json_set_bool(shown, "readOnly", t && t->reads_only);
	}
	request_reply(l->request, tools);
	drop_authority(&l->authority);
}

static bool list_tools(struct request *r, struct authority *a, UNUSED struct err *e)
{
	struct tool_listing *l = NEW(struct tool_listing);
	*l = (struct tool_listing){ .request = r, .authority = authority_ref(a) };
	lane_run(a->invocation->directory, look_for_skills, reply_with_tools, l);
	return true;
}

bool route_tool_list(struct request *r, struct err *e)
{
	return request_load_authority(r, NULL, (struct authority_request){ 0 }, list_tools, e);
}

static bool list(struct request *r, const char *kind, struct err *e)
{
	struct page page;
	AUTO(buf) struct buf out = { 0 };
	return request_page(r, &page, e) &&
	       requests_page(kind, r->ids[0], request_flag(r, "all"), &page, &out, e) &&
	       request_reply_text(r, out.data, out.size);
}

bool route_permissions(struct request *r, struct err *e)
{
	return list(r, KIND_PERMISSION, e);
}

bool route_questions(struct request *r, struct err *e)
{
	return list(r, KIND_QUESTION, e);
}

bool route_permission_reply(struct request *r, struct err *e)
{
	return reply_to_permission(r->ids[0], r->ids[1], r->body, r->client, e) &&
	       request_reply_synced(r, NULL);
}

bool route_question_reply(struct request *r, struct err *e)
{
	return reply_to_question(r->ids[0], r->ids[1], r->body, r->client, e) &&
	       request_reply_synced(r, NULL);
}
