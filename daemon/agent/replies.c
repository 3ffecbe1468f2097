/* A user's reply to a stored request. */
#include "daemon/agent/replies.h"

#include "common/mem.h"
#include "daemon/agent/session.h"
#include "daemon/call/approval.h"
#include "daemon/store/requests.h"
#include "daemon/store/store.h"
#include "daemon/tools/question.h"

enum { MESSAGE_MAX = 16 << 10 };

static bool has_id(const struct pending *p, const void *id)
{
	return str_eq(json_str(p->body, "id"), id);
}

static bool settle(const char *kind, json_object *request, const struct response *response,
		   const char *late_news, struct err *e)
{
	struct pending *p = pending_find(has_id, json_str(request, "id"));
	store_begin();
	response_store(kind, request, response);
	if (!p)
		session_note(json_str(request, "rootID"), late_news);
	if (!store_commit(e))
		return false;
	if (p)
		pending_deliver(p, response);
	approvals_revisit();
	return true;
}

bool reply_to_permission(const char *session, const char *id, json_object *body, const char *client,
			 struct err *e)
{
	const char *reply = json_str(body, "reply"), *message = json_str(body, "message");
	struct response response = {
		.source = SOURCE_CLIENT, .message = message, .client = client, .session = session
	};
	if (!reply_from_name(reply, &response.reply))
		return fail(e, ERR_INVALID, 0,
			    "\"reply\" must be \"once\", \"always\" or \"reject\"");
	if (json_at(body, "message") && (!message || strlen(message) > MESSAGE_MAX))
		return fail(e, ERR_INVALID, 0, "\"message\" must be a string of up to %d bytes",
			    MESSAGE_MAX);
	AUTO(json) json_object *request = NULL;
	if (!requests_pending(KIND_PERMISSION, session, id, &request, e))
		return false;
	AUTO(mem)
	char *news =
		xformat("The user answered \"%s\" to permission request %s (%s: %.500s) after its "
			"call was gone. The call did not run, and nothing is pre-approved.%s%s",
			reply, id, json_str(request, "tool"), json_str(request, "title") ?: "",
			message ? " They added: " : "", message ?: "");
	return settle(KIND_PERMISSION, request, &response, news, e);
}

bool reply_to_question(const char *session, const char *id, json_object *body, const char *client,
		       struct err *e)
{
	AUTO(json) json_object *request = NULL;
	AUTO(json) json_object *answers = NULL;
	AUTO(buf) struct buf news = { 0 };
	if (!requests_pending(KIND_QUESTION, session, id, &request, e) ||
	    !question_read_reply(request, body, &answers, e))
		return false;
	question_add_answers(request, answers, &news);
	struct response response = { .source = SOURCE_CLIENT,
				     .answers = answers,
				     .client = client };
	return settle(KIND_QUESTION, request, &response, news.data, e);
}
