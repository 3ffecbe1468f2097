/* Routes that make, list, show and remove sessions. */
#include "common/mem.h"
#include "daemon/agent/prune.h"
#include "daemon/authority/contract.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/mcp/pool.h"
#include "daemon/store/audit.h"
#include "daemon/store/events.h"
#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"

#include <limits.h>

enum { TITLE_MAX = 1024, DAY_MS = 86400000 };

static bool reply_with_session(struct request *r, const char *id, bool synced, struct err *e)
{
	json_object *session = sessions_show(id);
	if (!session)
		return fail(e, ERR_IO, 0, "cannot read the session %s", id);
	AUTO(mem) char *cursor = xformat("%jd", (intmax_t)event_head());
	json_set_str(session, "eventCursor", cursor);
	return synced ? request_reply_synced(r, session) : request_reply(r, session);
}

bool route_session_get(struct request *r, struct err *e)
{
	return reply_with_session(r, r->ids[0], false, e);
}

bool route_session_create(struct request *r, struct err *e)
{
	struct session_fields f = { .kind = json_at(r->body, "kind") ? json_str(r->body, "kind")
								     : SESSION_CHAT };
	if (!str_eq(f.kind, SESSION_CHAT) && !str_eq(f.kind, SESSION_MCP))
		return fail(e, ERR_INVALID, 0, "\"kind\" must be \"chat\" or \"mcp\"");
	if (!member_string(json_at(r->body, "location"), "directory", PATH_MAX, &f.directory, e) ||
	    !member_string(r->body, "agent", NAME_MAX_BYTES, &f.agent, e) ||
	    !member_string(r->body, "model", NAME_MAX_BYTES, &f.model, e) ||
	    !member_string(r->body, "title", TITLE_MAX, &f.title, e))
		return false;
	if (!f.directory && !json_at(r->body, "invocation"))
		return fail(e, ERR_INVALID, 0,
			    "send {\"location\": {\"directory\": \"/absolute/path\"}}");
	AUTO(invocation) struct invocation *invocation = NULL;
	AUTO(config) struct config *config = NULL;
	const struct contract *agent;
	struct id id;
	if (!request_invocation(r, f.directory, &invocation, e) ||
	    !config_load(invocation, &config, e) ||
	    !contract_find(config, f.agent ?: DEFAULT_AGENT, &agent, e))
		return false;
	f.directory = invocation->directory;
	f.agent = agent->name;
	if (!sessions_create(&f, &id, e))
		return false;
	mcp_pool_warm(invocation, config, id.text, agent->name);
	return reply_with_session(r, id.text, false, e);
}

bool route_session_list(struct request *r, struct err *e)
{
	const char *directory = request_query(r, "directory");
	AUTO(mem) char *canonical = directory ? realpath(directory, NULL) : NULL;
	struct session_filter filter = { .directory = canonical ?: directory,
					 .kind = request_query(r, "kind"),
					 .roots = request_roots(r),
					 .archived = request_flag(r, "archived") };
	struct page page;
	AUTO(buf) struct buf out = { 0 };
	return request_page(r, &page, e) && sessions_page(&filter, &page, &out, e) &&
	       request_reply_text(r, out.data, out.size);
}

static bool reply_with_page(struct request *r,
			    bool (*read)(const char *, const struct page *, struct buf *,
					 struct err *),
			    struct err *e)
{
	struct page page;
	AUTO(buf) struct buf out = { 0 };
	return request_page(r, &page, e) && read(r->ids[0], &page, &out, e) &&
	       request_reply_text(r, out.data, out.size);
}

bool route_session_messages(struct request *r, struct err *e)
{
	return reply_with_page(r, messages_page, e);
}

bool route_session_transcript(struct request *r, struct err *e)
{
	return reply_with_page(r, events_transcript_page, e);
}

bool route_session_audit(struct request *r, struct err *e)
{
	return reply_with_page(r, audit_page, e);
}

bool route_session_restore(struct request *r, struct err *e)
{
	return prune_restore(r->ids[0], e) && reply_with_session(r, r->ids[0], true, e);
}

static void prune_on_done(void *data, json_object *result, const struct err *failure)
{
	request_answer(data, json_object_get(result), failure);
}

static void delete_on_done(void *data, json_object *result, const struct err *failure)
{
	static const struct err busy = {
		ERR_CONFLICT,
		.msg = "the session is busy; interrupt it and cancel its background commands"
	};
	prune_on_done(data, result,
		      failure
			      ?: json_count(json_at(result, "excluded")) ? &busy
									 : NULL);
}

bool route_session_delete(struct request *r, UNUSED struct err *e)
{
	struct strv one = { (char *[]){ (char *)r->ids[0], NULL }, 1 };
	prune_start(&(struct prune_request){ .delete = true, .apply = true, .sessions = &one },
		    delete_on_done, r);
	return true;
}

static bool choose(json_object *asked, const struct prune_request *p, struct strv *out,
		   struct err *e)
{
	json_object *ids = json_at(asked, "sessionIDs"), *age = json_at(asked, "olderThan");
	if (!ids == !age)
		return fail(e, ERR_INVALID, 0,
			    "give either \"olderThan\" (days) or \"sessionIDs\"");
	if (ids)
		return json_to_strv(ids, out) ||
		       fail(e, ERR_INVALID, 0, "\"sessionIDs\" must be a list of strings");
	double days = json_int(asked, "olderThan", -1) < 0 ? -1 : json_object_get_double(age);
	if (!(days >= 0 && days < 1e6))
		return fail(e, ERR_INVALID, 0, "\"olderThan\" must be a number of days, 0 or more");
	return sessions_older_than(now_ms() - (int64_t)(days * DAY_MS), p->roots, p->delete, out,
				   e);
}

static bool prune(struct request *r, json_object *asked, struct err *e)
{
	const char *action = json_str(asked, "action");
	AUTO(strv) struct strv sessions = { 0 };
	struct prune_request p = { .delete = str_eq(action, "delete"),
				   .sessions = &sessions,
				   .roots = request_roots(r) };
	if (!member_flag(asked, "apply", &p.apply, e))
		return false;
	if (!p.delete &&!str_eq(action, "archive") && (p.apply || json_at(asked, "action")))
		return fail(e, ERR_INVALID, 0, "\"action\" must be \"archive\" or \"delete\"");
	if (!choose(asked, &p, &sessions, e))
		return false;
	prune_start(&p, prune_on_done, r);
	return true;
}

bool route_prune(struct request *r, struct err *e)
{
	return prune(r, r->body, e);
}

/* The same request from the query, where the ids are separated by commas. */
bool route_prune_preview(struct request *r, struct err *e)
{
	AUTO(json) json_object *asked = json_strings("action", request_query(r, "action"));
	AUTO(mem) char *ids = xstrdup(request_query(r, "sessionIDs"));
	const char *age = request_query(r, "olderThan") ?: ids ? NULL : "30";
	json_object *days = NULL;
	if (age)
		json_set(asked, "olderThan",
			 json_parse(age, strlen(age), &days, e) ? days
								: json_object_new_string(age));
	json_object *list = ids ? json_set(asked, "sessionIDs", json_object_new_array()) : NULL;
	for (char *rest = ids, *id; (id = strsep(&rest, ","));)
		json_push(list, json_new_text(id, strlen(id)));
	return prune(r, asked, e);
}
