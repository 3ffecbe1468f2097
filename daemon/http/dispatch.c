/* Taking a request to its route. */
#include "daemon/http/dispatch.h"

#include "common/launch.h"
#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/base/lane.h"
#include "daemon/http/password.h"
#include "daemon/http/remote.h"
#include "daemon/http/reply.h"
#include "daemon/http/routes.h"
#include "daemon/http/server.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#define SESSION_PREFIX "/api/session/{"

/* With `ids`, also collects the segments that stand for the pattern's braces. */
static bool path_matches(const char *pattern, const char *target, struct strv *ids)
{
	while (*pattern) {
		if (*pattern != '{') {
			if (*pattern++ != *target++)
				return false;
			continue;
		}
		size_t size = strcspn(target, "/?");
		if (!size)
			return false;
		if (ids)
			strv_push(ids, xstrndup(target, size));
		pattern = strchr(pattern, '}') + 1;
		target += size;
	}
	return !*target || *target == '?';
}

static const struct route *find_route(const struct message *m)
{
	llhttp_method_t method = m->parser.method;
	const char *name = llhttp_method_name(method == HTTP_HEAD ? HTTP_GET : method);
	for (const struct route *route = routes; route->run; route++)
		if (path_matches(route->path, message_target(m), NULL) &&
		    str_eq(route->method, name))
			return route;
	return NULL;
}

static bool refuse_unrouted(const struct message *m, struct refusal *r)
{
	AUTO(strv) struct strv methods = { 0 };
	for (const struct route *route = routes; route->run; route++)
		if (path_matches(route->path, message_target(m), NULL))
			strv_add_once(&methods, route->method);
	if (!methods.count)
		return refuse(r, 404, err_code(ERR_NOT_FOUND),
			      "there is no such route; /openapi.json lists them");
	AUTO(mem) char *allowed = strv_join(&methods, ", ");
	refuse(r, 405, "method_not_allowed", "this route takes %s", allowed);
	buf_printf(&r->headers, "Allow: %s\r\n", allowed);
	return false;
}

static void refuse_as_leaving(struct connection *c)
{
	c->message.keep_alive = false;
	if (c->request.local)
		refuse(&c->refusal, 409, "daemon_replaced", "zunod is leaving; connect again");
	else
		refuse(&c->refusal, 503, "unavailable", "the server is stopping");
	reply_refusal(c);
}

static bool admit_local(struct connection *c)
{
	const char *identity = message_header(&c->message, IDENTITY_HEADER);
	const char *limits = message_header(&c->message, LIMITS_HEADER);
	struct err e;
	if (!identity || (c->route && c->route->any_build) ||
	    server_owner->meet(identity, limits, c->served, &e))
		return true;
	return refuse(&c->refusal, 409, "daemon_busy", "%s", e.msg);
}

static bool admit_remote(struct connection *c)
{
	bool public = c->route && c->route->audience == AUDIENCE_PUBLIC;
	if (!public)
		remote_refresh();
	if (!remote_check_names(c->fd, &c->message, &c->refusal) ||
	    (!public && !password_check(message_header(&c->message, "Authorization"), &c->peer,
					&c->refusal))) {
		if (c->refusal.status != 401 || c->refusal.delay_ms)
			connection_log(c->name, c->refusal.message);
		return false;
	}
	return !c->route || c->route->audience != AUDIENCE_LOCAL ||
	       refuse(&c->refusal, 403, err_code(ERR_DENIED),
		      "this route is served only on the daemon's Unix socket");
}

bool dispatch_admit(struct connection *c)
{
	c->route = find_route(&c->message);
	if (!(c->request.local ? admit_local(c) : admit_remote(c)))
		return false;
	if (!c->route)
		return refuse_unrouted(&c->message, &c->refusal);
	c->served |= c->request.local || c->route->audience != AUDIENCE_PUBLIC;
	return true;
}

/* A session outside the roots is answered as one that does not exist. */
static bool load_session(struct request *r, struct err *e)
{
	if (!sessions_get(r->ids[0], &r->session, e) && e->kind != ERR_NOT_FOUND)
		return false;
	return (r->session.directory && (r->local || remote_is_in_roots(r->session.directory))) ||
	       fail(e, ERR_NOT_FOUND, 0, "there is no session %s; see `zuno session list`",
		    r->ids[0]);
}

static bool prepare(struct connection *c, struct err *e)
{
	struct request *r = &c->request;
	path_matches(c->route->path, message_target(&c->message), &c->scratch);
	for (size_t i = 0; i < c->scratch.count && i < COUNT(r->ids); i++)
		r->ids[i] = c->scratch.items[i];
	if (str_after(c->route->path, SESSION_PREFIX) && !load_session(r, e))
		return false;
	bool parsed = message_json(&c->message, &r->body, e);
	drop_buf(&c->message.body);
	return parsed;
}

/* NULL if the request names none. It has not been checked yet. */
static const char *workspace_of(const struct request *r)
{
	const char *located = json_str(json_at(r->body, "location"), "directory");
	return r->session.directory ?: located ?: json_str(json_at(r->body, "invocation"), "directory");
}

static void request_on_workspace(void *data)
{
	connection_resume(data);
}

void dispatch_run(struct connection *c)
{
	struct err e;
	/* If another daemon has taken the data directory, this is the time to send the client on.
	 * Any other failure is met again, and reported, by whatever needs to store something. */
	if (c->request.local)
		store_check(&e);
	if (host.draining && c->route->run != route_daemon_stop) {
		refuse_as_leaving(c);
		return;
	}
	c->phase = PHASE_HANDLING;
	bool prepared = prepare(c, &e);
	const char *workspace = c->route->in_workspace ? workspace_of(&c->request) : NULL;
	if (prepared && workspace)
		lane_await(workspace, request_on_workspace, c);
	else if (!prepared || !c->route->run(&c->request, &e))
		request_fail(&c->request, &e);
}

/* The session is read again, since it may have changed or gone during the wait. */
void dispatch_resume(struct connection *c)
{
	struct request *r = &c->request;
	struct err e;
	bool has_session = r->session.directory;
	drop_stored_session(&r->session);
	if (host.draining)
		refuse_as_leaving(c);
	else if ((has_session && !load_session(r, &e)) || !c->route->run(r, &e))
		request_fail(r, &e);
}
