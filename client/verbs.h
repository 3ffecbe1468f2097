/* The command line as tables, from which parsing, help, completion and the manual all come. */
#pragma once

#include "common/err.h"
#include "common/strv.h"

enum option_id {
	OPT_CONTINUE,
	OPT_SESSION,
	OPT_MODEL,
	OPT_FILE,
	OPT_TIMEOUT,
	OPT_EXPECTED_GIT_HEAD,
	OPT_HOSTNAME,
	OPT_PORT,
	OPT_URL,
	OPT_ARCHIVED,
	OPT_LIMIT,
	OPT_OLDER_THAN,
	OPT_DELETE,
	OPT_APPLY,
	OPT_LAST,
	OPT_DRY_RUN,
	OPT_SHOW,
	OPT_REVOKE,
	OPT_MODE,
	OPT_NETWORK,
	OPT_CHECK,
	OPT_CHECK_EXECUTION,
	OPT_PERMISSION,
	OPT_RESOURCE,
	OPT_FORMAT,
	/* Every verb takes those from here on. */
	OPT_GLOBAL,
	OPT_AGENT = OPT_GLOBAL,
	OPT_DIR,
	OPT_SANDBOX,
	OPT_SANDBOX_BACKEND,
	OPT_SANDBOX_ON_UNAVAILABLE,
	OPT_AUTO,
	OPT_HELP,
	OPT_VERSION,
	OPT_COUNT
};

#define OPT(name) (UINT64_C(1) << OPT_##name)

enum value_kind {
	VALUE_TEXT,
	VALUE_CHOICE, /* one of the words in `value`, which `|` separates */
	VALUE_FILE,
	VALUE_DIRECTORY,
	VALUE_INTEGER, /* from `min` to `max` */
	VALUE_NUMBER,  /* the same, with a fraction */
};

struct option {
	const char *name;
	char letter;
	const char *value; /* how help names its value; NULL for a switch */
	enum value_kind kind;
	double min, max;
	uint64_t excludes, needs; /* other options */
	const char *help;
};

struct args;

enum { EXIT_USAGE = 2, OPERANDS_ANY = INT32_MAX };

struct verb {
	const char *name; /* one word, or a group's and one more; "" for no verb */
	const char *operands;
	size_t operands_min, operands_max;
	bool runs_operands; /* they are a command, so options end at the first */
	bool takes_paths;   /* those after the first name files */
	uint64_t options;
	int failure_status; /* for any error of Zuno's own; 0 to choose by its kind */
	const char *summary, *details;
	/* Sets *status where it is not 0. False leaves e to be reported. */
	bool (*run)(const struct args *a, int *status, struct err *e);
};

extern const struct option options[OPT_COUNT];
/* Ends with a row that has no name. Rows without a summary are not listed. */
extern const struct verb verbs[];

bool verb_takes(const struct verb *v, enum option_id id);
/* The rest of v's name if it is in `group`, which is "" for all verbs; otherwise NULL. */
const char *verb_in_group(const struct verb *v, const char *group);
/* The exit status for a failure of v, which may be NULL. */
int verb_failure_status(const struct verb *v, const struct err *e);

typedef bool verb_fn(const struct args *a, int *status, struct err *e);
verb_fn verb_run, verb_exec, verb_serve, verb_audit, verb_trust, verb_debug, verb_help,
	verb_complete, verb_manual;
verb_fn verb_session_list, verb_session_show, verb_session_export, verb_session_prune,
	verb_session_restore, verb_session_delete;
verb_fn verb_diff, verb_undo, verb_redo, verb_checkpoint_list, verb_checkpoint_restore;
verb_fn verb_acp, verb_mcp_serve, verb_mcp_list;
verb_fn verb_terminal;
verb_fn verb_daemon_status, verb_daemon_stop;
