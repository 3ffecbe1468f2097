/* The routes about the daemon itself. */
#include "common/launch.h"
#include "common/lock.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/http/password.h"
#include "daemon/http/routes.h"
#include "daemon/http/server.h"

extern const char embedded_openapi_json[];

bool route_health(struct request *r, UNUSED struct err *e)
{
	static const char body[] = "{\"data\":{\"healthy\":true,\"version\":\"" ZUNO_VERSION "\"}}";
	return request_reply_text(r, body, sizeof(body) - 1);
}

bool route_openapi(struct request *r, UNUSED struct err *e)
{
	return request_reply_text(r, embedded_openapi_json, strlen(embedded_openapi_json));
}

bool route_daemon_status(struct request *r, UNUSED struct err *e)
{
	return request_reply(r, server_owner->status());
}

bool route_daemon_stop(struct request *r, UNUSED struct err *e)
{
	server_owner->leave();
	return request_reply_empty(r);
}

bool route_debug_paths(struct request *r, struct err *e)
{
	static const char *const in_data[][2] = {
		{ "database", "zuno.db" },  { "log", DAEMON_LOG },	   { "lock", DAEMON_LOCK },
		{ "sessions", "sessions" }, { "password", PASSWORD_FILE },
	};
	AUTO(invocation) struct invocation *i = NULL;
	if (!request_invocation(r, "/", &i, e))
		return false;
	AUTO(mem) char *runtime = path_parent(host.socket);
	json_object *paths = json_strings("config", i->dirs.config, "data", host.dirs.data,
					  "runtime", runtime, "socket", host.socket);
	for (size_t n = 0; n < COUNT(in_data); n++) {
		AUTO(mem) char *path = path_join(host.dirs.data, in_data[n][1]);
		json_set_str(paths, in_data[n][0], path);
	}
	json_set(paths, "programs", json_from_strv(&host.programs));
	return request_reply(r, paths);
}
