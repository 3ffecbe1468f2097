/* The `shell` tool. */
#include "daemon/tools/shell.h"

#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/call/background.h"
#include "daemon/call/foreground.h"
#include "daemon/files/path_walk.h"
#include "daemon/permission/shell/judge.h"

/* Linux takes no single argument over 128 KiB, and usually 2 MiB in all. */
enum { ARGUMENT_MAX = 120 << 10, COMMAND_MAX = 1536 << 10 };

const struct param shell_params[] = {
	{ .name = "command", .required = true, .description = "The command line." },
	{ .name = "timeout",
	  .type = PARAM_INTEGER,
	  .description = "Time limit in milliseconds. Raise it for a long build." },
	{ .name = "workdir", .description = "Where to run; by default the workspace." },
	{ .name = "background",
	  .type = PARAM_BOOLEAN,
	  .description = "Return a taskID at once and keep running, with no default time limit. "
			 "For servers and watchers; see bg." },
	{ .name = "expectedGitHead",
	  .description = "HEAD's full commit id. Required to amend, rebase or move a tag." },
	{ 0 },
};

static char *working_directory(const struct call *c)
{
	const struct invocation *i = c->authority->invocation;
	const char *named = json_str(c->input, "workdir");
	if (!named)
		return xstrdup(i->directory);
	AUTO(mem) char *shown = path_expand(i->directory, i->dirs.home, named);
	AUTO(mem) char *spelled = path_walk_shown(c->authority, shown);
	return realpath(spelled, NULL) ?: TAKE(spelled, NULL);
}

bool shell_judge(struct call *c, bool foreign_syntax, struct err *e)
{
	const char *command = json_str(c->input, "command");
	if (strlen(command) > COMMAND_MAX)
		return fail(e, ERR_TOO_LARGE, 0,
			    "the command is longer than %d KiB; put its data in a file",
			    COMMAND_MAX >> 10);
	c->title = xstrdup(command);
	AUTO(mem) char *directory = working_directory(c);
	struct shell_line line = { .text = command,
				   .directory = directory,
				   .expected_git_head = json_str(c->input, "expectedGitHead"),
				   .foreign_syntax = foreign_syntax,
				   .unprotected = checkpoint_unprotected(c->asker->root.text),
				   .git_facts = git_facts_use(&c->git_facts, c->authority) };
	gate_judge_shell(&c->authority->gate, &line, &c->verdict);
	const struct resolution *r = &c->authority->resolution;
	if (r->kind == RESOLUTION_REFUSED && !verdict_denies(&c->verdict))
		return fail(e, ERR_SANDBOX, 0, "%s", r->refusal);
	return true;
}

void shell_place(struct call *c, struct launch *l, char **directory)
{
	const char *warning =
		c->authority->resolution.warning ?: c->authority->invocation->limits_warning;
	if (warning) {
		c->details.warning = xstrdup(warning);
		log_line(LOG_WARNING, "%s", warning);
	}
	l->directory = *directory = working_directory(c);
	l->git_facts = c->git_facts;
}

static bool shell_plan(struct call *c, struct err *e)
{
	bool foreign = shell_is_foreign(c->authority->config);
	if (foreign && strlen(json_str(c->input, "command")) > ARGUMENT_MAX)
		return fail(
			e, ERR_TOO_LARGE, 0,
			"the command is too long for this shell, which takes %d KiB; put it in a file",
			ARGUMENT_MAX >> 10);
	return shell_judge(c, foreign, e);
}

/* A line too long for one argument travels in pieces, which the shell joins. */
static void add_command(struct strv *argv, const char *command)
{
	size_t size = strlen(command);
	if (size <= ARGUMENT_MAX) {
		strv_add(argv, command);
		return;
	}
	struct buf joiner = { 0 };
	buf_add_str(&joiner, "eval \"set --;");
	for (size_t at = 0; at < size; at += ARGUMENT_MAX)
		buf_printf(&joiner, "${%zu}", at / ARGUMENT_MAX + 1);
	buf_add_char(&joiner, '"');
	strv_push(argv, buf_take(&joiner));
	strv_add(argv, argv->items[0]);
	for (size_t at = 0; at < size; at += ARGUMENT_MAX)
		strv_push(argv, xstrndup(command + at, ARGUMENT_MAX));
}

static void shell_run(struct call *c)
{
	AUTO(strv) struct strv argv = { 0 };
	strv_add(&argv, shell_program(c->authority->config));
	strv_add(&argv, "-c");
	add_command(&argv, json_str(c->input, "command"));
	bool background = json_flag(c->input, "background");
	int64_t usual_ms = background ? 0 : config_int(c->authority->config, "shellTimeout");
	struct launch launch = { .argv = &argv,
				 .stdio = STDIO_MERGED,
				 .unattended = true,
				 .timeout_ms = json_int(c->input, "timeout", 0) ?: usual_ms };
	AUTO(mem) char *directory = NULL;
	shell_place(c, &launch, &directory);
	if (background)
		background_run(c, &launch);
	else
		foreground_run(c, &launch);
}

/* The same words do other things in another directory. */
static json_object *shell_preview(struct call *c)
{
	AUTO(mem) char *directory = json_str(c->input, "workdir") ? working_directory(c) : NULL;
	return directory ? json_strings("workdir", directory) : NULL;
}

const struct tool tool_shell = {
	.name = "shell",
	.permission = "shell",
	.description =
		"Run a shell command and return its output. Each call is a fresh shell with no "
		"input and no terminal, and whatever it starts ends with it. Long output is cut "
		"in the middle, and bg reads the rest.",
	.params = shell_params,
	.feeds_program = true,
	.plan = shell_plan,
	.preview = shell_preview,
	.run = shell_run,
	.cancel = foreground_cancel,
};
