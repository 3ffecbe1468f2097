/* Getting each of a verdict's asks answered. */
#include "daemon/gate/approval.h"

#include "common/mem.h"
#include "daemon/gate/grants.h"
#include "daemon/store/events.h"
#include "daemon/store/requests.h"
#include "daemon/store/store.h"

static const struct ask *current(const struct approval *a)
{
	return &a->verdict->asks[json_count(a->responses)];
}

static bool stands(const struct approval *a)
{
	return grants_cover(a->asker->session.text, current(a)) ||
	       grants_cover(a->asker->root.text, current(a));
}

static bool unattended(const struct approval *a)
{
	return a->asker->policy == ASK_REFUSE ||
	       (a->asker->policy == ASK_WATCHED && !event_watched(a->asker->root.text));
}

static json_object *given_by(const char *source)
{
	return json_strings("reply", "once", "source", source);
}

static json_object *request_for(const struct approval *a)
{
	const struct ask *ask = current(a);
	json_object *body =
		pending_body("per", a->asker, json_strings("permission", ask->permission));
	json_set(body, "patterns", json_from_strv(&ask->patterns));
	json_set(body, "always", json_from_strv(&ask->always));
	json_set_bool(body, "humanOnly", ask->human_only);
	json_set_str(body, "reason", ask->reason);
	json_object_object_foreach (a->about, key, value)
		json_set(body, key, json_object_get(value));
	return body;
}

/* "Always" is saved here, so only for a call that received the reply. */
static void approval_on_response(struct pending *p, json_object *body, json_object *response)
{
	struct approval *a = OWNER(p, struct approval, pending);
	if (str_eq(json_str(response, "reply"), "always") && !current(a)->human_only)
		grants_add(json_str(response, "sessionID"), current(a)->permission,
			   &current(a)->always);
	json_push(a->responses, json_object_get(response));
	a->on_answer(a, body);
}

/* The permission.rules that would let this through from now on. */
static json_object *rules_allowing(const struct ask *ask)
{
	json_object *rules = json_object_new_object();
	json_object *patterns = json_set(rules, ask->permission, json_object_new_object());
	STRV_EACH (pattern, &ask->always)
		json_set_str(patterns, pattern, "allow");
	return rules;
}

static bool refuse_unattended(const struct approval *a, const struct ask *ask, struct err *e)
{
	AUTO(json) json_object *rules = rules_allowing(ask);
	AUTO(mem) char *attach = xformat("from `zuno attach %s`", a->asker->root.text);
	return fail(e, ERR_DENIED, 0, "refused, since nobody is here to ask. %s Approve it %s%s%s",
		    ask->reason, a->asker->policy == ASK_WATCHED ? attach : "on a terminal",
		    ask->always.count ? ", or add to permission.rules: " : ".",
		    ask->always.count ? json_text(rules, NULL) : "");
}

static bool not_rejected(const struct approval *a, struct err *e)
{
	size_t count = json_count(a->responses);
	json_object *last = count ? json_object_array_get_idx(a->responses, count - 1) : NULL;
	if (!str_eq(json_str(last, "reply"), "reject"))
		return true;
	if (str_eq(json_str(last, "source"), "unattended"))
		return refuse_unattended(a, &a->verdict->asks[count - 1], e);
	const char *message = json_str(last, "message");
	return fail(e, ERR_DENIED, 0, "the user rejected this call%s%s", message ? ": " : "",
		    message ?: ". Do not try it another way");
}

/* Settles the current ask at once, or puts it to the user. */
static bool raise_ask(struct approval *a, struct err *e)
{
	AUTO(json) json_object *body = request_for(a);
	const char *source = NULL;
	if (stands(a))
		source = "standing";
	else if (a->asker->policy == ASK_AUTO && !current(a)->human_only)
		source = "auto";
	else if (unattended(a))
		return refuse_unattended(a, current(a), e);
	else
		return pending_start(&a->pending, body, e);
	store_begin();
	requests_add(KIND_PERMISSION, body, json_push(a->responses, given_by(source)));
	return store_commit(e);
}

enum approval_state approval_advance(struct approval *a, struct err *e)
{
	if (!a->responses) {
		a->responses = json_object_new_array();
		a->pending.kind = KIND_PERMISSION;
		a->pending.on_response = approval_on_response;
	}
	while (not_rejected(a, e)) {
		if (json_count(a->responses) == a->verdict->ask_count)
			return APPROVAL_GIVEN;
		if (!raise_ask(a, e))
			break;
		if (a->pending.body)
			return APPROVAL_WAITING;
	}
	return APPROVAL_REFUSED;
}

void drop_approval(struct approval *a)
{
	drop_json(&a->about);
	drop_json(&a->responses);
}

static bool waits_in_vain(const struct pending *p, UNUSED const void *key)
{
	if (p->on_response != approval_on_response)
		return false;
	const struct approval *a = OWNER(p, struct approval, pending);
	return stands(a) || unattended(a);
}

void approvals_revisit(void)
{
	for (struct pending *p; (p = pending_find(waits_in_vain, NULL));) {
		AUTO(json)
		json_object *response =
			stands(OWNER(p, struct approval, pending))
				? given_by("standing")
				: json_strings("reply", "reject", "source", "unattended");
		store_begin();
		requests_settle(KIND_PERMISSION, p->body, response);
		if (!store_commit_or_log())
			return;
		pending_deliver(p, response);
	}
}
