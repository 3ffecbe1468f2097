/* What the session routes share in reading a request and answering it. */
#include "daemon/http/handler.h"

#include "common/mem.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <inttypes.h>
#include <sys/param.h>

bool request_number(struct request *r, const char *name, int64_t *out, struct err *e)
{
	const char *text = request_query(r, name);
	if (!text)
		return true;
	char *end;
	*out = strtoimax(text, &end, 10);
	return (*text && !*end && *out > 0) ||
	       fail(e, ERR_INVALID, 0, "`%s` must be a whole number above 0", name);
}

bool request_rows(struct request *r, int64_t *out, struct err *e)
{
	*out = PAGE_DEFAULT_ROWS;
	if (!request_number(r, "limit", out, e))
		return false;
	*out = MIN(*out, PAGE_MAX_ROWS);
	return true;
}

bool request_page(struct request *r, struct page *out, struct err *e)
{
	const char *order = request_query(r, "order") ?: "asc";
	*out = (struct page){ .newest_first = str_eq(order, "desc") };
	if (!out->newest_first && !str_eq(order, "asc"))
		return fail(e, ERR_INVALID, 0, "`order` must be asc or desc");
	return request_rows(r, &out->rows, e) && request_number(r, "cursor", &out->cursor, e);
}

bool request_flag(struct request *r, const char *name)
{
	const char *value = request_query(r, name);
	return str_eq(value, "true") || str_eq(value, "1");
}

bool member_string(json_object *object, const char *key, size_t max, const char **out,
		   struct err *e)
{
	json_object *value = json_at(object, key);
	*out = json_str(object, key);
	if (!value || (*out && strlen(*out) == (size_t)json_object_get_string_len(value) &&
		       strlen(*out) <= max))
		return true;
	return fail(e, ERR_INVALID, 0, "\"%s\" must be a string of up to %zu bytes, with no NUL",
		    key, max);
}

bool member_flag(json_object *object, const char *key, bool *out, struct err *e)
{
	json_object *value = json_at(object, key);
	*out = json_flag(object, key);
	return !value || json_object_is_type(value, json_type_boolean) ||
	       fail(e, ERR_INVALID, 0, "\"%s\" must be true or false", key);
}

bool request_work(struct request *r, struct invocation **out, struct err *e)
{
	return session_usable(&r->session, e) &&
	       request_invocation(r, r->session.directory, out, e);
}

bool request_asker(struct request *r, struct asker *out, struct err *e)
{
	static const char *const names[] = {
		[ASK_WAIT] = "wait",
		[ASK_REFUSE] = "refuse",
		[ASK_AUTO] = "auto",
		[ASK_WATCHED] = "watched",
	};
	const char *asks = json_at(r->body, "asks") ? json_str(r->body, "asks") : names[ASK_WAIT];
	*out = (struct asker){ .session = id_from(r->ids[0]), .root = id_from(r->ids[0]) };
	for (; out->policy < COUNT(names); out->policy++)
		if (str_eq(asks, names[out->policy]))
			return true;
	return fail(e, ERR_INVALID, 0,
		    "\"asks\" must be \"wait\", \"refuse\", \"auto\" or \"watched\"");
}

struct loading {
	struct request *request;
	authorized_fn *next;
};

static void loading_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	AUTO(mem) struct loading *l = data;
	AUTO(authority) struct authority *a = take_a;
	struct err e;
	if (!a || !l->next(l->request, a, &e))
		request_fail(l->request, a ? &e : failure);
}

bool request_load_authority(struct request *r, const char *directory, struct authority_request what,
			    authorized_fn *next, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	bool in_session = r->session.directory;
	if (!(in_session ? request_work(r, &invocation, e)
			 : request_invocation(r, directory, &invocation, e)))
		return false;
	what.invocation = invocation;
	what.session = in_session ? r->ids[0] : what.session;
	what.agent = what.agent ?: r->session.agent;
	struct loading *l = NEW(struct loading);
	*l = (struct loading){ r, next };
	authority_load(&what, loading_on_authority, l);
	return true;
}

void request_answer(void *request, json_object *take_data, const struct err *failure)
{
	AUTO(json) json_object *data = take_data;
	if (failure)
		request_fail(request, failure);
	else if (data)
		request_reply(request, TAKE(data, NULL));
	else
		request_reply_empty(request);
}

static void request_on_synced(void *request, const struct err *failure)
{
	request_answer(request, ((struct request *)request)->data, failure);
}

bool request_reply_synced(struct request *r, json_object *take_data)
{
	r->data = take_data;
	store_sync(request_on_synced, r);
	return true;
}
