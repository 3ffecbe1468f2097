/* One request to an MCP server: its pages, progress, time-out and cancellation. */
#include "daemon/mcp/request.h"

#include "common/mem.h"
#include "daemon/mcp/http.h"

#include <uv.h>

enum {
	PAGES_MAX = 1000,
	LIST_SIZE_MAX = 4 << 20,
	EXTENSIONS_MAX =
		10, /* progress or more pages stretch a time-out to this many times itself */
};

struct mcp_request {
	LIST_ENTRY(mcp_request) link;
	struct mcp_requests *all;
	struct mcp_query query;
	enum { WAITING, SENT, ANSWERED } stage;
	int64_t token; /* for progress; later requests have higher ones */
	struct jsonrpc *rpc;
	int64_t id;
	uint64_t latest_ms; /* from here on, nothing extends its time-out */
	bool repeated;
	size_t pages, size;
	json_object *result;
	char *problem;
};

static int64_t last_token;

struct mcp_request *mcp_request_new(struct mcp_requests *all, const struct mcp_query *q)
{
	struct mcp_request *r = NEW(struct mcp_request);
	*r = (struct mcp_request){ .all = all, .query = *q, .token = ++last_token };
	json_object_get(q->params);
	LIST_INSERT_HEAD(&all->open, r, link);
	return r;
}

static void request_free(struct mcp_request *r)
{
	drop_json(&r->query.params);
	drop_json(&r->result);
	free(r->problem);
	free(r);
}

void mcp_request_deliver(struct mcp_request *r)
{
	LIST_REMOVE(r, link);
	r->query.on_done(r->query.data, r->result, r->problem);
	request_free(r);
}

void mcp_request_cancel(struct mcp_request *r)
{
	if (!r)
		return;
	if (r->stage == SENT)
		jsonrpc_cancel(r->rpc, r->id);
	LIST_REMOVE(r, link);
	request_free(r);
}

static bool may_go_on(const struct mcp_request *r)
{
	return uv_now(uv_default_loop()) < r->latest_ms;
}

static void request_on_answer(void *data, json_object *result, const struct jsonrpc_error *error);

static void ask(struct mcp_request *r, const char *cursor)
{
	json_object *params = json_object_new_object();
	JSON_MEMBERS (name, value, r->query.params)
		json_set(params, name, json_object_get(value));
	if (cursor)
		json_set_str(params, "cursor", cursor);
	if (r->query.on_progress)
		json_set_int(json_set(params, "_meta", json_object_new_object()), "progressToken",
			     r->token);
	r->id = jsonrpc_call(r->rpc, r->query.method, params, r->query.timeout_ms,
			     request_on_answer, r);
}

/* True if the next page has been asked for. */
static bool take_page(struct mcp_request *r, json_object *page)
{
	const char *cursor = json_str(page, "nextCursor");
	size_t size;
	json_text(page, &size);
	JSON_EACH (item, json_at(page, r->query.items))
		json_push(r->result, json_object_get(item));
	if ((r->size += size) > LIST_SIZE_MAX)
		r->problem = xformat("its list is larger than %d MiB", LIST_SIZE_MAX >> 20);
	else if (cursor && *cursor && (++r->pages >= PAGES_MAX || !may_go_on(r)))
		r->problem = xformat("its list had no end after %zu pages", r->pages);
	if (r->problem || !cursor || !*cursor)
		return false;
	ask(r, cursor);
	return true;
}

static char *explain(const struct jsonrpc_error *error)
{
	if (error->kind == JSONRPC_REFUSED)
		return xformat("%s (error %d)", error->message, error->code);
	if (error->kind == JSONRPC_TIMED_OUT)
		return xformat("timed out with %s; its `timeout` sets the limit", error->message);
	return xstrdup(error->message);
}

static void request_on_answer(void *data, json_object *result, const struct jsonrpc_error *error)
{
	struct mcp_request *r = data;
	if (error && error->kind == JSONRPC_LOST && str_eq(error->message, MCP_SESSION_GONE) &&
	    !TAKE(r->repeated, true)) {
		r->stage = WAITING;
		r->all->on_session_gone(r->all);
		return;
	}
	if (error)
		r->problem = explain(error);
	else if (!r->query.items)
		r->result = json_object_get(result);
	else if (take_page(r, result))
		return;
	r->stage = ANSWERED;
	r->all->on_answered(r->all, r);
}

void mcp_request_send(struct mcp_request *r, struct jsonrpc *rpc)
{
	r->stage = SENT;
	r->rpc = rpc;
	r->latest_ms = uv_now(uv_default_loop()) + (EXTENSIONS_MAX - 1) * r->query.timeout_ms;
	r->pages = r->size = 0;
	drop_json(&r->result);
	if (r->query.items)
		r->result = json_object_new_array();
	ask(r, NULL);
}

/* A callback can end any request and make new ones, so each step searches afresh. */
static struct mcp_request *oldest(struct mcp_requests *all, unsigned stages, int64_t last)
{
	struct mcp_request *r, *found = NULL;
	LIST_FOREACH (r, &all->open, link)
		if (stages >> r->stage & 1 && r->token <= last)
			found = r;
	return found;
}

void mcp_requests_advance(struct mcp_requests *all, struct jsonrpc *rpc)
{
	int64_t last = last_token;
	for (struct mcp_request *r; (r = oldest(all, 1 << WAITING | 1 << ANSWERED, last));)
		if (r->stage == WAITING && r->query.method)
			mcp_request_send(r, rpc);
		else
			mcp_request_deliver(r);
}

void mcp_requests_fail(struct mcp_requests *all, bool waiting_too, const char *problem)
{
	struct mcp_request *r;
	LIST_FOREACH (r, &all->open, link) {
		if (r->stage == SENT || (r->stage == WAITING && waiting_too)) {
			r->stage = ANSWERED;
			r->problem = xstrdup(problem);
		}
	}
	for (int64_t last = last_token; (r = oldest(all, 1 << ANSWERED, last));)
		mcp_request_deliver(r);
}

void mcp_requests_progress(struct mcp_requests *all, json_object *params)
{
	struct mcp_request *r;
	LIST_FOREACH (r, &all->open, link)
		if (r->token == json_int(params, "progressToken", 0))
			break;
	if (!r || r->stage != SENT || !r->query.on_progress)
		return;
	if (may_go_on(r))
		jsonrpc_extend(r->rpc, r->id);
	r->query.on_progress(r->query.data, params);
}
