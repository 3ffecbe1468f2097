/* The route table. */
#include "daemon/http/routes.h"

#define ROUTE(verb, pattern, ...)                                                                  \
	{                                                                                          \
		.method = #verb, .path = pattern, .run = __VA_ARGS__                               \
	}
#define REMOTE .audience = AUDIENCE_REMOTE
#define WORKSPACE .in_workspace = true

const struct route routes[] = {
	ROUTE(GET, "/api/health", route_health, .audience = AUDIENCE_PUBLIC),
	ROUTE(GET, "/openapi.json", route_openapi, REMOTE),
	ROUTE(GET, "/", route_page, REMOTE),
	ROUTE(GET, "/page/{file}", route_page, REMOTE),
	ROUTE(GET, "/api/roots", route_roots, REMOTE),
	ROUTE(GET, "/api/event", route_events, REMOTE),

	ROUTE(GET, "/api/session", route_session_list, REMOTE),
	ROUTE(POST, "/api/session", route_session_create, REMOTE, WORKSPACE),
	ROUTE(GET, "/api/session/prune", route_prune_preview, REMOTE),
	ROUTE(POST, "/api/session/prune", route_prune, REMOTE),
	ROUTE(GET, "/api/session/{id}", route_session_get, REMOTE),
	ROUTE(DELETE, "/api/session/{id}", route_session_delete, REMOTE),
	ROUTE(POST, "/api/session/{id}/restore", route_session_restore, REMOTE),
	ROUTE(GET, "/api/session/{id}/message", route_session_messages, REMOTE),
	ROUTE(GET, "/api/session/{id}/transcript", route_session_transcript, REMOTE),
	ROUTE(GET, "/api/session/{id}/audit", route_session_audit, REMOTE),
	ROUTE(POST, "/api/session/{id}/preflight", route_preflight, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/prompt", route_prompt, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/run", route_run, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/wait", route_wait, REMOTE),
	ROUTE(POST, "/api/session/{id}/compact", route_compact, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/interrupt", route_interrupt, REMOTE),
	ROUTE(POST, "/api/session/{id}/agent", route_agent, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/model", route_model, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/tool", route_tool, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/tool/list", route_tool_list, REMOTE, WORKSPACE),
	ROUTE(GET, "/api/session/{id}/diff", route_diff, REMOTE),
	ROUTE(POST, "/api/session/{id}/undo", route_undo, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/session/{id}/redo", route_redo, REMOTE, WORKSPACE),
	ROUTE(GET, "/api/session/{id}/permission", route_permissions, REMOTE),
	ROUTE(POST, "/api/session/{id}/permission/{requestID}/reply", route_permission_reply,
	      REMOTE),
	ROUTE(GET, "/api/session/{id}/question", route_questions, REMOTE),
	ROUTE(POST, "/api/session/{id}/question/{requestID}/reply", route_question_reply, REMOTE),
	ROUTE(GET, "/api/session/{id}/event", route_events, REMOTE),
	ROUTE(GET, "/api/checkpoint", route_checkpoint_list, REMOTE),
	ROUTE(POST, "/api/checkpoint/{id}/restore", route_checkpoint_restore, REMOTE),

	ROUTE(GET, "/api/exec", route_exec),
	ROUTE(GET, "/api/daemon", route_daemon_status, .any_build = true),
	ROUTE(POST, "/api/daemon/stop", route_daemon_stop, .any_build = true),
	ROUTE(POST, "/api/debug/paths", route_debug_paths),
	ROUTE(POST, "/api/debug/permissions", route_debug_permissions, WORKSPACE),
	ROUTE(POST, "/api/debug/config", route_debug_config, WORKSPACE),
	ROUTE(POST, "/api/trust", route_trust, WORKSPACE),
	ROUTE(POST, "/api/config/native", route_config_native),
	ROUTE(POST, "/api/preflight", route_preflight, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/agent", route_agent_list, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/mcp", route_mcp_list, REMOTE, WORKSPACE),
	ROUTE(POST, "/api/debug/sandbox", route_debug_sandbox, WORKSPACE),
	{ 0 },
};
