/* The route table. */
#include "daemon/http/routes.h"

#define ROUTE(verb, pattern, ...)                                                                  \
	{                                                                                          \
		.method = #verb, .path = pattern, .run = __VA_ARGS__                               \
	}
#define REMOTE .reach = REACH_REMOTE

const struct route routes[] = {
	ROUTE(GET, "/api/health", route_health, .reach = REACH_PUBLIC),
	ROUTE(GET, "/openapi.json", route_openapi, REMOTE),
	ROUTE(GET, "/api/event", route_events, REMOTE),
	ROUTE(GET, "/api/session/{id}/event", route_events, REMOTE),

	ROUTE(GET, "/api/daemon", route_daemon_status, .any_build = true),
	ROUTE(POST, "/api/daemon/stop", route_daemon_stop, .any_build = true),
	ROUTE(POST, "/api/debug/paths", route_debug_paths),
	ROUTE(POST, "/api/debug/sandbox", route_debug_sandbox),
	{ 0 },
};
