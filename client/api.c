/* The way to the daemon, and blocking calls to it. */
#include "client/api.h"

#include "client/exchange.h"
#include "client/invocation.h"
#include "common/launch.h"
#include "common/mem.h"

#include <ctype.h>
#include <uv.h>

static int connect_or_start(UNUSED const struct api *api, struct err *e)
{
	AUTO(strv) struct strv env = { 0 };
	strv_extend(&env, environ);
	return launch_connect(&env, e);
}

static int connect_only(UNUSED const struct api *api, struct err *e)
{
	AUTO(dirs) struct dirs dirs = invocation_dirs();
	return launch_find(&dirs, e);
}

struct api api_local(void)
{
	struct api api = { .connect = connect_or_start };
	buf_printf(&api.headers, "Host: localhost\r\n" IDENTITY_HEADER ": %s\r\n",
		   launch_identity());
	return api;
}

struct api api_for_commands(void)
{
	struct api api = api_local();
	buf_printf(&api.headers, LIMITS_HEADER ": %s\r\n", invocation_limits());
	return api;
}

struct api api_running(void)
{
	struct api api = api_local();
	api.connect = connect_only;
	return api;
}

void drop_api(struct api *api)
{
	drop_http(&api->idle);
	drop_buf(&api->headers);
}

void api_add_escaped(struct buf *out, const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		buf_printf(out, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

void api_add_query(struct buf *path, const char *name, const char *value)
{
	if (!value)
		return;
	buf_printf(path, "%c%s=", strchr(buf_str(path), '?') ? '&' : '?', name);
	api_add_escaped(path, value);
}

char *api_session_path(const char *id, const char *route)
{
	struct buf path = { 0 };
	buf_add_str(&path, "/api/session/");
	api_add_escaped(&path, id);
	buf_add_str(&path, route);
	return buf_take(&path);
}

static bool await_reply(struct exchange *x, struct err *e)
{
	for (;;) {
		enum exchange_step step = exchange_receive(x, e);
		if (step == EXCHANGE_DONE)
			return true;
		if (step == EXCHANGE_FAILED || (step == EXCHANGE_REPEAT && !exchange_repeat(x, e)))
			return false;
	}
}

struct fetch {
	json_object **reply;
	struct err *failure;
	bool done, good;
};

static void fetch_on_done(void *data, json_object *reply, const struct err *e)
{
	struct fetch *f = data;
	f->done = true;
	f->good = !e;
	if (e)
		*f->failure = *e;
	else
		*f->reply = json_object_get(reply);
	uv_stop(uv_default_loop());
}

bool api_fetch(struct api *api, const char *method, const char *path, json_object *body,
	       json_object **reply, struct err *e)
{
	if (api->start_transfer) {
		static const struct api_ops ops = { .on_done = fetch_on_done };
		struct fetch f = { reply, e, false, false };
		struct api_request *r = api_start(api, method, path, body, &ops, &f);
		while (!f.done)
			uv_run(uv_default_loop(), UV_RUN_ONCE);
		api_close(r);
		return f.good;
	}
	AUTO(exchange) struct exchange x = { 0 };
	return exchange_start(&x, api, method, path, "", body, e) && await_reply(&x, e) &&
	       exchange_reply(&x, reply, e);
}

bool api_call(struct api *api, const char *method, const char *path, json_object *body,
	      json_object **data, struct err *e)
{
	AUTO(json) json_object *reply = NULL;
	if (!api_fetch(api, method, path, body, &reply, e))
		return false;
	if (data)
		*data = json_object_get(json_at(reply, "data"));
	return true;
}

bool api_session_call(struct api *api, const char *id, const char *method, const char *route,
		      json_object *body, json_object **data, struct err *e)
{
	AUTO(mem) char *path = api_session_path(id, route);
	return api_call(api, method, path, body, data, e);
}

bool api_each(struct api *api, const char *path, size_t limit, api_visit_fn *visit, void *data,
	      struct err *e)
{
	AUTO(json) json_object *page = NULL;
	do {
		AUTO(buf) struct buf next = { 0 };
		buf_add_str(&next, path);
		api_add_query(&next, "cursor", json_object_get_string(json_at(page, "next")));
		drop_json(&page);
		if (!api_fetch(api, "GET", next.data, NULL, &page, e))
			return false;
		JSON_EACH (item, json_at(page, "data")) {
			if (!visit(data, item, e))
				return false;
			if (!--limit)
				return true;
		}
	} while (json_at(page, "next"));
	return true;
}

int api_upgrade(struct api *api, const char *path, const char *protocol, struct err *e)
{
	AUTO(exchange) struct exchange x = { 0 };
	AUTO(mem) char *headers = xformat("Connection: Upgrade\r\nUpgrade: %s\r\n", protocol);
	if (!exchange_start(&x, api, "GET", path, headers, NULL, e) || !await_reply(&x, e))
		return -1;
	if (x.http->status == 101)
		return TAKE(x.http->fd, -1);
	err_set(e, ERR_IO, 0, "the daemon does not speak %s", protocol);
	return -1;
}
