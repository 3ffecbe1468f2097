/* The command line as tables. */
#include "client/verbs.h"

#include "proto/exec.h"

#define MODES "read-only|workspace-write|danger-full-access"
#define LATEST "The default is this workspace's latest session."

/* clang-format off */
const struct option options[OPT_COUNT] = {
	[OPT_CONTINUE] = { "continue", 'c', .excludes = OPT(SESSION),
		.help = "continue this workspace's latest session" },
	[OPT_SESSION] = { "session", 's', "ID",
		.help = "use this session" },
	[OPT_MODEL] = { "model", 'm', "PROVIDER/MODEL",
		.help = "use this model" },
	[OPT_FILE] = { "file", 'f', "FILE", VALUE_FILE,
		.help = "attach a text file or an image; may be repeated" },
	[OPT_TIMEOUT] = { "timeout", 0, "SECONDS", VALUE_NUMBER, 0, 365 * 86400,
		.help = "end the command after this long; 0, the default, is never" },
	[OPT_EXPECTED_GIT_HEAD] = { "expected-git-head", 0, "OID",
		.help = "the commit that HEAD must be at, for a rewrite of history" },
	[OPT_HOSTNAME] = { "hostname", 0, "HOST",
		.help = "listen on this address (default 127.0.0.1)" },
	[OPT_PORT] = { "port", 0, "PORT", VALUE_INTEGER, 0, 65535,
		.help = "listen on this port (default 4096); 0 picks a free one" },
	[OPT_URL] = { "url", 0, "URL",
		.help = "where `zuno serve` listens, as http:// or https://" },
	[OPT_ARCHIVED] = { "archived",
		.help = "archived sessions instead of live ones" },
	[OPT_LIMIT] = { "limit", 'n', "COUNT", VALUE_INTEGER, 1, INT32_MAX,
		.help = "only the newest COUNT" },
	[OPT_OLDER_THAN] = { "older-than", 0, "DAYS", VALUE_NUMBER, 0, 36500,
		.help = "select the sessions unused for this long (default 30)" },
	[OPT_DELETE] = { "delete",
		.help = "delete for good, instead of archiving" },
	[OPT_APPLY] = { "apply",
		.help = "do it; without this nothing changes" },
	[OPT_LAST] = { "last",
		.help = "only the turn that undo would revert" },
	[OPT_DRY_RUN] = { "dry-run",
		.help = "only show what would be restored and deleted" },
	[OPT_SHOW] = { "show", .excludes = OPT(REVOKE),
		.help = "only show what it asks for" },
	[OPT_REVOKE] = { "revoke",
		.help = "withdraw the trust" },
	[OPT_MODE] = { "mode", 0, MODES, VALUE_CHOICE,
		.help = "the mode to examine" },
	[OPT_NETWORK] = { "network", 0, "deny|allow", VALUE_CHOICE,
		.help = "the network setting to examine" },
	[OPT_CHECK] = { "check",
		.help = "exit 1 unless the requested confinement works" },
	[OPT_CHECK_EXECUTION] = { "check-execution",
		.help = "exit 1 unless the selected backend runs a command" },
	[OPT_PERMISSION] = { "permission", 0, "NAME", .needs = OPT(RESOURCE),
		.help = "decide this permission, such as shell, read or edit" },
	[OPT_RESOURCE] = { "resource", 0, "TEXT", .needs = OPT(PERMISSION),
		.help = "for this path, host or whole command line" },
	[OPT_FORMAT] = { "format", 0, "text|json", VALUE_CHOICE,
		.help = "how to print the result" },

	[OPT_AGENT] = { "agent", 0, "NAME",
		.help = "act as this agent (default build)" },
	[OPT_DIR] = { "dir", 0, "DIRECTORY", VALUE_DIRECTORY,
		.help = "the workspace (default: the current directory)" },
	[OPT_SANDBOX] = { "sandbox", 0, MODES, VALUE_CHOICE,
		.help = "what commands may reach" },
	[OPT_SANDBOX_BACKEND] = { "sandbox-backend", 0, "auto|native", VALUE_CHOICE,
		.help = "native runs commands with no confinement" },
	[OPT_SANDBOX_ON_UNAVAILABLE] = { "sandbox-on-unavailable", 0, "deny|run-unconfined",
		VALUE_CHOICE,
		.help = "what to do on a host that cannot confine" },
	[OPT_AUTO] = { "auto",
		.help = "at a terminal, allow the asks that need no human" },
	[OPT_HELP] = { "help", 'h',
		.help = "show help" },
	[OPT_VERSION] = { "version", 'V',
		.help = "show the version" },
};
/* clang-format on */

const struct verb verbs[] = {
	{
		.name = "",
		.options = OPT(CONTINUE) | OPT(SESSION) | OPT(MODEL),
		.summary = "work with the agent at the terminal; -c, -s and -m as for run",
		.details = "There, /help lists the commands and keys.",
		.run = verb_terminal,
	},
	{
		.name = "attach",
		.operands = "[ID]",
		.operands_max = 1,
		.options = OPT(SESSION) | OPT(MODEL) | OPT(URL),
		.summary = "join a session at the terminal, here or on a server",
		.details = LATEST "\n"
				  "With --url it is the server's latest, and the password is\n"
				  "ZUNO_SERVER_PASSWORD. Leaving does not stop a running turn.",
		.run = verb_terminal,
	},
	{
		.name = "run",
		.operands = "PROMPT",
		.operands_max = OPERANDS_ANY,
		.options = OPT(CONTINUE) | OPT(SESSION) | OPT(MODEL) | OPT(FILE) | OPT(FORMAT),
		.summary = "give the agent one task, and print its answer",
		.details = "The answer goes to standard output and progress to standard error.\n"
			   "Piped input is attached, or is the prompt if there is no other.\n"
			   "A call that needs approval is refused, and the model is told.\n"
			   "Exit status: 0 done, 1 failed, 2 usage or configuration, 130 Ctrl-C.",
		.run = verb_run,
	},
	{
		.name = "exec",
		.operands = "-- COMMAND [ARG...]",
		.operands_min = 1,
		.operands_max = OPERANDS_ANY,
		.runs_operands = true,
		.options = OPT(SESSION) | OPT(TIMEOUT) | OPT(EXPECTED_GIT_HEAD),
		.failure_status = EXIT_COULD_NOT_RUN,
		.summary = "run one command through the permission gate and the sandbox",
		.details = "Needs no model. Asks for approval on a terminal, or else refuses.\n"
			   "Exit status: the command's, 128 + a signal, 124 timed out,\n"
			   "125 could not run, 126 refused, 127 not found.",
		.run = verb_exec,
	},
	{
		.name = "serve",
		.options = OPT(HOSTNAME) | OPT(PORT),
		.summary = "serve the HTTP API on TCP, in the foreground",
		.details = "Prints its URL. Log in as `zuno`, with ZUNO_SERVER_PASSWORD or else\n"
			   "the password in the data directory's `server-password` file.",
		.run = verb_serve,
	},
	{
		.name = "session list",
		.options = OPT(ARCHIVED) | OPT(LIMIT) | OPT(FORMAT),
		.summary = "list sessions, newest first",
		.details = "With --dir, only those of that workspace.",
		.run = verb_session_list,
	},
	{
		.name = "session show",
		.operands = "[ID]",
		.operands_max = 1,
		.options = OPT(SESSION) | OPT(FORMAT),
		.summary = "print a session's details and conversation",
		.details = LATEST,
		.run = verb_session_show,
	},
	{
		.name = "session export",
		.operands = "[ID]",
		.operands_max = 1,
		.options = OPT(SESSION) | OPT(FORMAT),
		.summary = "print a whole session with its audit trail, by default as JSON",
		.details = LATEST,
		.run = verb_session_export,
	},
	{
		.name = "session prune",
		.operands = "[ID...]",
		.operands_max = OPERANDS_ANY,
		.options = OPT(OLDER_THAN) | OPT(DELETE) | OPT(APPLY) | OPT(FORMAT),
		.summary = "archive or delete old sessions, after a preview",
		.details = "Selects by age across all workspaces, or else the sessions named.\n"
			   "Child sessions go along, and busy ones are left alone.",
		.run = verb_session_prune,
	},
	{
		.name = "session restore",
		.operands = "ID...",
		.operands_min = 1,
		.operands_max = OPERANDS_ANY,
		.options = OPT(FORMAT),
		.summary = "bring archived sessions back",
		.run = verb_session_restore,
	},
	{
		.name = "session delete",
		.operands = "ID...",
		.operands_min = 1,
		.operands_max = OPERANDS_ANY,
		.options = OPT(FORMAT),
		.summary = "delete sessions for good",
		.run = verb_session_delete,
	},
	{
		.name = "diff",
		.options = OPT(SESSION) | OPT(LAST) | OPT(FORMAT),
		.summary = "show what a session's turns changed in the workspace",
		.details = LATEST,
		.run = verb_diff,
	},
	{
		.name = "undo",
		.options = OPT(SESSION) | OPT(DRY_RUN) | OPT(FORMAT),
		.summary = "revert the files that the last turn changed, by tool or by command",
		.details =
			"A file that was edited since is named and left. Repeat to go further back.\n"
			"What it overwrites or deletes is kept in a checkpoint.\n" LATEST,
		.run = verb_undo,
	},
	{
		.name = "redo",
		.options = OPT(SESSION) | OPT(DRY_RUN) | OPT(FORMAT),
		.summary = "bring back the changes of the turn that was last undone",
		.details = LATEST,
		.run = verb_redo,
	},
	{
		.name = "checkpoint list",
		.options = OPT(SESSION) | OPT(LIMIT) | OPT(FORMAT),
		.summary = "list the workspace's checkpoints, newest first",
		.details = "Each holds the files that a turn, undo, redo or restore changed,\n"
			   "as they were just before. With --session, only that session's.",
		.run = verb_checkpoint_list,
	},
	{
		.name = "checkpoint restore",
		.operands = "ID [PATH...]",
		.operands_min = 1,
		.operands_max = OPERANDS_ANY,
		.takes_paths = true,
		.options = OPT(DRY_RUN) | OPT(FORMAT),
		.summary = "put files back as a checkpoint holds them",
		.details = "A directory stands for all below it. With no PATH, every file goes\n"
			   "back, and those that did not exist then are deleted. What this\n"
			   "overwrites or deletes is kept in a new checkpoint.",
		.run = verb_checkpoint_restore,
	},
	{
		.name = "audit",
		.options = OPT(SESSION) | OPT(FORMAT),
		.summary = "list a session's calls: who allowed each, its reach, its outcome",
		.details = LATEST,
		.run = verb_audit,
	},
	{
		.name = "trust",
		.options = OPT(SHOW) | OPT(REVOKE) | OPT(FORMAT),
		.summary = "show what this checkout's config asks for, and admit it",
		.details = "On a terminal it asks first. Any change to the files ends the trust.",
		.run = verb_trust,
	},
	{
		.name = "acp",
		.options = OPT(MODEL),
		.summary = "be an editor's agent, over the Agent Client Protocol",
		.details = "The editor starts this, and speaks on standard input and output.",
		.run = verb_acp,
	},
	{
		.name = "mcp serve",
		.summary = "lend the confined shell and file tools to another agent",
		.details = "An MCP server on standard input and output. An ask goes to the client\n"
			   "if it has elicitation, or to `zuno attach`, and is otherwise refused.",
		.run = verb_mcp_serve,
	},
	{
		.name = "mcp list",
		.options = OPT(FORMAT),
		.summary = "show the state and the tools of each MCP server",
		.details =
			"Starts those that are not running, and waits up to 10 seconds for them.",
		.run = verb_mcp_list,
	},
	{
		.name = "debug sandbox",
		.options = OPT(MODE) | OPT(NETWORK) | OPT(CHECK) | OPT(CHECK_EXECUTION),
		.summary = "report how commands would be confined, and how to repair it",
		.run = verb_debug,
	},
	{
		.name = "debug permissions",
		.options = OPT(SESSION) | OPT(PERMISSION) | OPT(RESOURCE) | OPT(EXPECTED_GIT_HEAD),
		.summary = "print the rules in force, or the verdict on one call",
		.details = "Nothing is run, and the exit status is 0 whatever the verdict.",
		.run = verb_debug,
	},
	{
		.name = "debug paths",
		.summary = "print where configuration, data and the socket are",
		.run = verb_debug,
	},
	{
		.name = "debug config",
		.summary = "print the merged configuration, and each value's origin",
		.run = verb_debug,
	},
	{
		.name = "daemon status",
		.options = OPT(FORMAT),
		.summary = "say whether a daemon runs, without starting one",
		.run = verb_daemon_status,
	},
	{
		.name = "daemon stop",
		.summary = "stop the daemon and everything that it runs",
		.details = "Returns once daemon and broker are gone. It is no error if none ran.",
		.run = verb_daemon_stop,
	},
	{
		.name = "help",
		.operands = "[VERB]",
		.operands_max = 2,
		.summary = "explain a verb",
		.run = verb_help,
	},
	/* For the shells' completion scripts, and for the build. */
	{
		.name = "_complete",
		.operands = "-- WORD...",
		.operands_min = 1,
		.operands_max = OPERANDS_ANY,
		.run = verb_complete,
	},
	{
		.name = "_manual",
		.operands = "TEMPLATE",
		.operands_min = 1,
		.operands_max = 1,
		.run = verb_manual,
	},
	{ 0 },
};

bool verb_takes(const struct verb *v, enum option_id id)
{
	return id >= OPT_GLOBAL || (v && v->options >> id & 1);
}

const char *verb_in_group(const struct verb *v, const char *group)
{
	const char *rest = str_after(v->name, group);
	if (!*group)
		return rest;
	return rest && *rest == ' ' ? rest + 1 : NULL;
}

int verb_failure_status(const struct verb *v, const struct err *e)
{
	if (v && v->failure_status)
		return v->failure_status;
	return e->kind == ERR_INVALID || e->kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILURE;
}
