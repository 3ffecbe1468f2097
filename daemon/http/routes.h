/* Every route of the API. Each is also described in proto/openapi.json. */
#pragma once

#include "daemon/http/request.h"

struct route {
	const char *method;
	const char *path; /* a segment in braces matches any, and goes into the request's ids */
	route_fn *run;
	enum {
		REACH_LOCAL,  /* the Unix socket only */
		REACH_REMOTE, /* also TCP, with the password */
		REACH_PUBLIC, /* also TCP, without it */
	} reach;
	bool any_build; /* also serves a client that would otherwise replace this daemon */
};

/* The first row that matches wins, and a zeroed one ends the table. */
extern const struct route routes[];

/* daemon_routes.c */
route_fn route_health, route_openapi, route_daemon_status, route_daemon_stop, route_debug_paths;

/* sandbox_routes.c */
route_fn route_debug_sandbox;

/* event_routes.c */
route_fn route_events;
