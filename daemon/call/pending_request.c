/* Requests that a call is waiting on. */
#include "daemon/call/pending_request.h"

#include "daemon/store/requests.h"
#include "daemon/store/store.h"

static LIST_HEAD(, pending) waiting;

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
	AUTO(json) json_object *response = json_strings("reply", "reject", "source", "withdrawn");
	store_begin();
	if (withdraw)
		requests_settle(p->kind, body, response);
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

void pending_deliver(struct pending *p, json_object *response)
{
	AUTO(json) json_object *body = TAKE(p->body, NULL);
	LIST_REMOVE(p, link);
	p->on_response(p, body, response);
}
