/* Every route of the API. Each is also described in proto/openapi.json. */
#pragma once

#include "daemon/http/request.h"

struct route {
	const char *method;
	const char *path; /* a segment in braces matches any, and goes into the request's ids */
	route_fn *run;
	enum {
		AUDIENCE_LOCAL,	 /* the Unix socket only */
		AUDIENCE_REMOTE, /* also TCP, with the password */
		AUDIENCE_PUBLIC, /* also TCP, without it */
	} audience;
	bool in_workspace; /* it looks at the workspace from the loop, and so waits until that
			      answers */
	bool any_build;	   /* also serves a client that would otherwise replace this daemon */
};

/* The first row that matches wins, and a zeroed one ends the table. */
extern const struct route routes[];

/* config_routes.c */
route_fn route_debug_config, route_agent_list, route_trust, route_config_native;

/* preflight_routes.c */
route_fn route_preflight;

/* mcp_routes.c */
route_fn route_mcp_list;

/* daemon_routes.c */
route_fn route_health, route_openapi, route_daemon_status, route_daemon_stop, route_debug_paths;

/* sandbox_routes.c */
route_fn route_debug_sandbox;

/* session_routes.c */
route_fn route_session_list, route_session_create, route_prune_preview, route_prune,
	route_session_get, route_session_delete, route_session_restore, route_session_messages,
	route_session_transcript, route_session_audit;

/* turn_routes.c */
route_fn route_prompt, route_run, route_wait, route_compact, route_interrupt, route_agent,
	route_model;

/* call_routes.c */
route_fn route_tool, route_tool_list, route_permissions, route_permission_reply, route_questions,
	route_question_reply;

/* undo_routes.c */
route_fn route_diff, route_undo, route_redo, route_checkpoint_list, route_checkpoint_restore;

/* exec_routes.c */
route_fn route_exec;

/* gate_routes.c */
route_fn route_debug_permissions;

/* page_routes.c */
route_fn route_page, route_roots;

/* event_routes.c */
route_fn route_events;
