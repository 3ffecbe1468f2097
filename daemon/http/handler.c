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

static void deferred_on_gone(void *data)
{
	((struct deferred *)data)->request = NULL;
}

struct deferred *deferred_start(struct request *r)
{
	struct deferred *d = r->data = NEW(struct deferred);
	d->request = r;
	r->on_gone = deferred_on_gone;
	return d;
}

static void answer(struct request *r, json_object *take_data, const struct err *failure)
{
	AUTO(json) json_object *data = take_data;
	if (!r)
		return;
	if (failure)
		request_fail(r, failure);
	else if (data)
		request_reply(r, TAKE(data, NULL));
	else
		request_reply_empty(r);
}

void deferred_end(struct deferred *d, json_object *take_data, const struct err *failure)
{
	answer(d->request, take_data, failure);
	free(d);
}

/* Sets no on_gone, so that a client which has only finished sending still gets its answer. */
struct synced {
	struct request *request;
	json_object *data;
};

static void synced_on_done(void *data, const struct err *failure)
{
	AUTO(mem) struct synced *s = data;
	answer(s->request, s->data, failure);
}

bool request_reply_synced(struct request *r, json_object *take_data)
{
	struct synced *s = NEW(struct synced);
	*s = (struct synced){ r, take_data };
	store_sync(synced_on_done, s);
	return true;
}
