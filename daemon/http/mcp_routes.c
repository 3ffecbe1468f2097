/* The route that reports on the MCP servers. */
#include "common/mem.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/mcp/pool.h"

enum { PATIENCE_MS = 10000 };

struct row {
	struct survey *survey;
	json_object *shown;
	struct mcp_server *server;
	struct mcp_request *wait; /* while the server is starting */
};

struct survey {
	struct request *request;
	json_object *report;
	struct row *rows;
	size_t count, waiting;
	uv_timer_t timer;
};

static void describe(struct row *r)
{
	static const char *const states[] = {
		[MCP_STARTING] = "starting", [MCP_CONNECTED] = "connected", [MCP_FAILED] = "failed"
	};
	const struct mcp_server *s = r->server;
	json_set_str(r->shown, "status", s ? states[s->state] : "disabled");
	json_set_str(r->shown, "error", s && s->state == MCP_FAILED ? s->error : NULL);
	json_object *tools = json_set(r->shown, "tools", json_object_new_array());
	JSON_MEMBERS (name, tool, s ? s->tools : NULL)
		json_push(tools, json_object_new_string(name));
}

static void survey_on_close(uv_handle_t *handle)
{
	struct survey *v = handle->data;
	free(v->rows);
	free(v);
}

static void survey_on_timer(uv_timer_t *timer)
{
	struct survey *v = timer->data;
	for (size_t i = 0; i < v->count; i++)
		mcp_request_cancel(v->rows[i].wait);
	request_reply(v->request, v->report);
	uv_close((uv_handle_t *)timer, survey_on_close);
}

static void row_on_settled(void *data, UNUSED json_object *nothing, UNUSED const char *problem)
{
	struct row *r = data;
	r->wait = NULL;
	describe(r);
	if (!--r->survey->waiting)
		survey_on_timer(&r->survey->timer);
}

static void add_row(struct survey *v, struct authority *a, const char *name, json_object *entry)
{
	struct row *r = &v->rows[v->count++];
	r->survey = v;
	r->shown = json_push(v->report, json_strings("name", name, "type",
						     json_at(entry, "url") ? "remote" : "local"));
	if ((r->server = mcp_pool_get(a, name, entry)))
		mcp_server_revive(r->server);
	describe(r);
	if (!r->server || !mcp_server_settling(r->server))
		return;
	r->wait = mcp_server_ask(r->server,
				 &(struct mcp_query){ .on_done = row_on_settled, .data = r });
	v->waiting++;
}

static bool survey_start(struct request *r, struct authority *a, UNUSED struct err *e)
{
	AUTO(json) json_object *entries = mcp_entries_with_disabled(a) ?: json_object_new_object();
	struct survey *v = NEW(struct survey);
	v->request = r;
	v->report = json_object_new_array();
	v->rows = xalloc((json_object_object_length(entries) + 1) * sizeof(*v->rows));
	JSON_MEMBERS (name, entry, entries)
		add_row(v, a, name, entry);
	uv_timer_init(uv_default_loop(), &v->timer);
	v->timer.data = v;
	uv_timer_start(&v->timer, survey_on_timer, v->waiting ? PATIENCE_MS : 0, 0);
	return true;
}

bool route_mcp_list(struct request *r, struct err *e)
{
	struct authority_request what = { .agent = json_str(r->body, "agent") };
	return request_load_authority(r, NULL, what, survey_start, e);
}
