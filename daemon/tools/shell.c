/* The `shell` tool. */
#include "daemon/tools/shell.h"

#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/call/background.h"
#include "daemon/files/path_walk.h"
#include "daemon/permission/shell/choice.h"
#include "proto/exec.h"

#include <signal.h>

/* Linux takes no single argument over 128 KiB, and usually 2 MiB in all. */
enum { ARGUMENT_MAX = 120 << 10, COMMAND_MAX = 1536 << 10, NOTES_MAX = 20 };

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

struct process *shell_launch(struct call *c, const struct launch *l, const struct process_ops *ops,
			     void *data, struct err *e)
{
	const char *warning =
		c->authority->resolution.warning ?: c->authority->invocation->limits_warning;
	if (warning) {
		json_set_str(c->details, "warning", warning);
		log_line(LOG_WARNING, "%s", warning);
	}
	AUTO(mem) char *directory = working_directory(c);
	struct launch placed = *l;
	placed.directory = directory;
	placed.git_facts = c->git_facts;
	return launch_start(c->authority, &c->verdict, &placed, ops, data, e);
}

enum call_status shell_outcome(const struct outcome *o, uint64_t timeout_ms, json_object *details)
{
	static const struct {
		enum call_status status;
		int exit;
	} meanings[] = {
		[OUTCOME_EXITED] = { CALL_COMPLETED, 0 },
		[OUTCOME_SIGNALED] = { CALL_COMPLETED, EXIT_SIGNAL_BASE },
		[OUTCOME_TIMED_OUT] = { CALL_FAILED, EXIT_TIMED_OUT },
		[OUTCOME_KILLED] = { CALL_FAILED, EXIT_SIGNAL_BASE + SIGKILL },
		[OUTCOME_STOPPED] = { CALL_FAILED, EXIT_SIGNAL_BASE + SIGKILL },
		[OUTCOME_NOT_FOUND] = { CALL_FAILED, EXIT_NOT_FOUND },
		[OUTCOME_NOT_EXECUTABLE] = { CALL_FAILED, EXIT_REFUSED },
		[OUTCOME_NOT_RUN] = { CALL_FAILED, EXIT_COULD_NOT_RUN },
		[OUTCOME_LOST] = { CALL_UNCERTAIN, EXIT_COULD_NOT_RUN },
	};
	enum call_status status = meanings[o->kind].status;
	json_set_int(details, "exit",
		     meanings[o->kind].exit + (status == CALL_COMPLETED ? o->code : 0));
	if (o->kind == OUTCOME_EXITED && o->reason)
		status = CALL_FAILED;
	AUTO(buf) struct buf error = { 0 };
	if (o->kind == OUTCOME_TIMED_OUT)
		buf_printf(&error, "timed out after %g s, and was ended",
			   (double)timeout_ms / 1000);
	else if (o->kind == OUTCOME_KILLED)
		buf_add_str(&error, "interrupted");
	else if (o->reason)
		buf_add_str(&error, o->reason);
	if (o->kind == OUTCOME_LOST)
		buf_add_str(&error, ". The command may or may not have run, and is not run again");
	if (error.size)
		json_set_str(details, "error", error.data);
	return status;
}

bool shell_note(json_object *details, const char *note)
{
	json_object *notes =
		json_at(details, "notes") ?: json_set(details, "notes", json_object_new_array());
	return json_count(notes) < NOTES_MAX && json_push(notes, json_new_text(note, strlen(note)));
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

static void shell_on_end(void *data, struct command *command)
{
	struct call *c = data;
	c->status = command->status;
	command_show(command, c);
	call_complete(c);
}

static void shell_run(struct call *c)
{
	AUTO(strv) struct strv argv = { 0 };
	strv_add(&argv, shell_program(c->authority->config));
	strv_add(&argv, "-c");
	add_command(&argv, json_str(c->input, "command"));
	uint64_t timeout_ms = json_int(c->input, "timeout", 0);
	struct err e;
	if (json_flag(c->input, "background")) {
		background_start(c, &argv, timeout_ms);
		return;
	}
	timeout_ms = timeout_ms ?: (uint64_t)config_int(c->authority->config, "shellTimeout");
	if (!(c->state = command_start(c, &argv, timeout_ms, shell_on_end, c, &e)))
		call_fail(c, &e);
}

static void shell_cancel(struct call *c)
{
	command_kill(c->state);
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
	.plan = shell_plan,
	.preview = shell_preview,
	.run = shell_run,
	.cancel = shell_cancel,
};
