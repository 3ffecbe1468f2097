/* Getting each of a verdict's asks answered. */
#include "daemon/call/approval.h"

#include "common/mem.h"
#include "daemon/call/standing_answers.h"
#include "daemon/store/events.h"
#include "daemon/store/requests.h"
#include "daemon/store/store.h"

#include <assert.h>

/* A concern that has been approved, and by whom. */
struct answer_given {
	char *permission, *piece;
	char *confirmed; /* the reason, if it needed a person; otherwise NULL */
	enum response_source by;
};

static bool is_granted(const struct approval *a, const struct ask *ask)
{
	return grants_cover(a->asker->session.text, ask) || grants_cover(a->asker->root.text, ask);
}

static bool covers(const struct answer_given *given, const struct ask *ask, const struct concern *c)
{
	/* Where a person must confirm a line anyway, the Git guards ask nothing of their own. So
	 * that confirmation also answers a git_metadata ask that a later judgement raises. */
	bool folded = given->confirmed && str_eq(ask->permission, "git_metadata");
	if (!str_eq(given->piece, c->piece) ||
	    !(folded || str_eq(given->permission, ask->permission)))
		return false;
	/* A person confirmed one danger, and not whatever else the piece has come to risk. */
	if (c->human_only)
		return str_eq(given->confirmed, c->reason);
	/* An ask with nothing to save, as in strict mode, wants more than an earlier "always". */
	return given->by != SOURCE_STANDING || ask->always.count;
}

static const struct answer_given *answer_to(const struct approval *a, const struct ask *ask,
					    const struct concern *c)
{
	for (size_t i = a->answer_count; i-- > 0;)
		if (covers(&a->answers[i], ask, c))
			return &a->answers[i];
	return NULL;
}

/* The first ask that the answers leave open, or NULL. Notes who answered those before it. */
static const struct ask *first_open(const struct approval *a)
{
	for (size_t i = 0; i < a->verdict->ask_count; i++) {
		struct ask *ask = &a->verdict->asks[i];
		ask->by_person = true;
		for (size_t j = 0; j < ask->concern_count; j++) {
			const struct answer_given *given = answer_to(a, ask, &ask->concerns[j]);
			if (!given)
				return ask;
			ask->by_person &= given->by != SOURCE_AUTO;
		}
	}
	return NULL;
}

static bool saves_any(const struct ask *ask, const char *saved)
{
	STRV_EACH (piece, &ask->patterns)
		if (gate_grant_covers(ask->permission, saved, piece))
			return true;
	return false;
}

/* Makes a->open the part of an ask that has no answer yet. Returns the concern that explains it
 * best: the first that needs a person, or else the first. */
static const struct concern *open_rest(struct approval *a, const struct ask *ask)
{
	struct ask *rest = &a->open;
	const struct concern *cause = NULL;
	drop_ask(rest);
	rest->permission = xstrdup(ask->permission);
	for (const struct concern *c = ask->concerns; c < ask->concerns + ask->concern_count; c++) {
		if (answer_to(a, ask, c))
			continue;
		*PUSH(rest->concerns, rest->concern_count) =
			(struct concern){ xstrdup(c->piece), xstrdup(c->reason),
					  .human_only = c->human_only };
		strv_add_once(&rest->patterns, c->piece);
		if (!cause || c->human_only > cause->human_only)
			cause = c;
	}
	assert(cause);
	rest->reason = xstrdup(cause->reason);
	rest->human_only = cause->human_only;
	STRV_EACH (saved, &ask->always)
		if (rest->concern_count == ask->concern_count || saves_any(rest, saved))
			strv_add(&rest->always, saved);
	return cause;
}

static void forget_answers(struct approval *a)
{
	for (size_t i = 0; i < a->answer_count; i++) {
		free(a->answers[i].permission);
		free(a->answers[i].piece);
		free(a->answers[i].confirmed);
	}
	free(TAKE(a->answers, NULL));
	a->answer_count = 0;
}

static bool unattended(const struct approval *a)
{
	return a->asker->policy == ASK_REFUSE ||
	       (a->asker->policy == ASK_WATCHED && !event_watched(a->asker->root.text));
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

static bool refuse_unattended(const struct approval *a, struct err *e)
{
	const struct ask *ask = &a->open;
	AUTO(json) json_object *rules = rules_allowing(ask);
	AUTO(mem) char *attach = xformat("from `zuno attach %s`", a->asker->root.text);
	return fail(e, ERR_DENIED, 0, "refused, since nobody is here to ask. %s Approve it %s%s%s",
		    ask->reason, a->asker->policy == ASK_WATCHED ? attach : "on a terminal",
		    ask->always.count ? ", or add to permission.rules: " : ".",
		    ask->always.count ? json_text(rules, NULL) : "");
}

static void refuse_rejected(const char *message, struct err *e)
{
	err_set(e, ERR_DENIED, 0, "the user rejected this call%s%s", message ? ": " : "",
		message ?: ". Do not try it another way");
}

/* Applies the response to a->open. */
static void take_response(struct approval *a, const struct response *r)
{
	a->responses = a->responses ?: json_object_new_array();
	json_push(a->responses, response_json(r));
	if (r->source == SOURCE_UNATTENDED)
		refuse_unattended(a, &a->refusal);
	else if (r->reply == REPLY_REJECT)
		refuse_rejected(r->message, &a->refusal);
	for (size_t i = 0; !a->refusal.kind && i < a->open.concern_count; i++) {
		const struct concern *c = &a->open.concerns[i];
		*PUSH(a->answers, a->answer_count) =
			(struct answer_given){ xstrdup(a->open.permission), xstrdup(c->piece),
					       c->human_only ? xstrdup(c->reason) : NULL,
					       r->source };
	}
}

/* "Always" is saved here, so only for a call that received the reply. */
static void approval_on_response(struct pending *p, json_object *body, const struct response *r)
{
	struct approval *a = OWNER(p, struct approval, pending);
	if (r->reply == REPLY_ALWAYS && !a->open.human_only)
		grants_add(r->session, a->open.permission, &a->open.always);
	take_response(a, r);
	a->on_answer(a, body);
}

bool approval_stands(const struct approval *a, struct err *e)
{
	*e = a->refusal;
	return !e->kind;
}

static json_object *request_json(const struct approval *a, const struct concern *cause)
{
	const struct ask *ask = &a->open;
	const struct ask_subject *s = &a->subject;
	json_object *body = pending_body("per", a->asker,
					 json_strings("permission", ask->permission, "callID",
						      s->call_id, "tool", s->tool, "title",
						      s->title, "reason", ask->reason));
	json_set(body, "patterns", json_from_strv(&ask->patterns));
	json_set(body, "always", json_from_strv(&ask->always));
	json_set_bool(body, "humanOnly", ask->human_only);
	if (s->preview)
		json_set(body, "preview", json_object_get(s->preview));
	ask_add_wording(body, ask, cause, s);
	return body;
}

/* Settles what is open of an ask at once, or puts it to the user. */
static bool raise_ask(struct approval *a, const struct ask *ask, struct err *e)
{
	AUTO(json) json_object *body = request_json(a, open_rest(a, ask));
	struct response given = { .reply = REPLY_ONCE };
	if (is_granted(a, &a->open))
		given.source = SOURCE_STANDING;
	else if (a->asker->policy == ASK_AUTO && !a->open.human_only)
		given.source = SOURCE_AUTO;
	else if (unattended(a))
		return refuse_unattended(a, e);
	else
		return pending_start(&a->pending, body, e);
	take_response(a, &given);
	AUTO(json) json_object *response = response_json(&given);
	store_begin();
	requests_add(KIND_PERMISSION, body, response);
	return store_commit(e);
}

void approval_describe(struct approval *a, struct ask_subject take_subject)
{
	json_object *then = a->subject.preview, *now = take_subject.preview;
	if (then && now && !json_object_equal(then, now))
		forget_answers(a);
	json_object_put(then);
	a->subject = take_subject;
}

bool approval_admit(struct approval *a)
{
	return a->verdict->admitted = !verdict_denies(a->verdict) && !first_open(a);
}

enum approval_state approval_advance(struct approval *a, struct err *e)
{
	a->pending.kind = KIND_PERMISSION;
	a->pending.on_response = approval_on_response;
	for (const struct ask *ask; (ask = first_open(a));) {
		if (!raise_ask(a, ask, e))
			return APPROVAL_REFUSED;
		if (a->pending.body)
			return APPROVAL_WAITING;
	}
	return approval_admit(a) || fail(e, ERR_DENIED, 0, "the call was not admitted")
		       ? APPROVAL_GIVEN
		       : APPROVAL_REFUSED;
}

void drop_approval(struct approval *a)
{
	assert(!a->pending.body);
	drop_json(&a->subject.preview);
	drop_json(&a->responses);
	drop_ask(&a->open);
	forget_answers(a);
}

static bool waits_in_vain(const struct pending *p, UNUSED const void *key)
{
	if (p->on_response != approval_on_response)
		return false;
	const struct approval *a = OWNER(p, struct approval, pending);
	return is_granted(a, &a->open) || unattended(a);
}

void approvals_revisit(void)
{
	for (struct pending *p; (p = pending_find(waits_in_vain, NULL));) {
		const struct approval *a = OWNER(p, struct approval, pending);
		bool granted = is_granted(a, &a->open);
		struct response r = { .reply = granted ? REPLY_ONCE : REPLY_REJECT,
				      .source = granted ? SOURCE_STANDING : SOURCE_UNATTENDED };
		store_begin();
		response_store(KIND_PERMISSION, p->body, &r);
		if (!store_commit_or_log())
			return;
		pending_deliver(p, &r);
	}
}
