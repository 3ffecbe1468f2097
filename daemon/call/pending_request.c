/* Requests that a call is waiting on. */
#include "daemon/call/pending_request.h"

#include "daemon/store/requests.h"
#include "daemon/store/store.h"

#include <assert.h>

static LIST_HEAD(, pending) waiting;

static const char *const reply_names[] = { "reject", "once", "always" };

json_object *response_json(const struct response *r)
{
	static const char *const sources[] = { "withdrawn", "unattended", "auto", "standing",
					       "client" };
	json_object *response = json_strings("reply", r->answers ? NULL : reply_names[r->reply],
					     "message", r->message, "source", sources[r->source],
					     "client", r->client, "sessionID", r->session);
	if (r->answers)
		json_set(response, "answers", json_object_get(r->answers));
	return response;
}

bool reply_from_name(const char *name, enum reply *out)
{
	for (*out = 0; *out < COUNT(reply_names); ++*out)
		if (str_eq(name, reply_names[*out]))
			return true;
	return false;
}

void response_store(const char *kind, json_object *request, const struct response *r)
{
	AUTO(json) json_object *response = response_json(r);
	requests_settle(kind, request, response);
}

json_object *pending_body(const char *prefix, const struct asker *a, json_object *about)
{
	struct id id = id_new(prefix);
	json_set_str(about, "id", id.text);
	json_set_str(about, "sessionID", a->session.text);
	json_set_str(about, "rootID", a->root.text);
	json_set_int(about, "time", now_ms());
	return about;
}

bool pending_start(struct pending *p, json_object *body, struct err *e)
{
	assert(p->kind && p->on_response && !p->body);
	store_begin();
	requests_add(p->kind, body, NULL);
	if (!store_commit(e))
		return false;
	p->body = json_object_get(body);
	LIST_INSERT_HEAD(&waiting, p, link);
	return true;
}

void pending_leave(struct pending *p, bool withdraw)
{
	AUTO(json) json_object *body = TAKE(p->body, NULL);
	if (!body)
		return;
	LIST_REMOVE(p, link);
	store_begin();
	if (withdraw)
		response_store(p->kind, body,
			       &(struct response){ REPLY_REJECT, .source = SOURCE_WITHDRAWN });
	else
		requests_abandon(p->kind, body);
	store_commit_or_log();
}

struct pending *pending_find(bool (*matches)(const struct pending *p, const void *key),
			     const void *key)
{
	struct pending *p;
	LIST_FOREACH (p, &waiting, link)
		if (matches(p, key))
			break;
	return p;
}

void pending_deliver(struct pending *p, const struct response *r)
{
	assert(p->body);
	AUTO(json) json_object *body = TAKE(p->body, NULL);
	LIST_REMOVE(p, link);
	p->on_response(p, body, r);
}
