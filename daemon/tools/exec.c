/* `shell` as `zuno exec` calls it. */
#include "daemon/tools/exec.h"

#include "common/text.h"

char *exec_command_line(const struct strv *argv)
{
	struct buf line = { 0 };
	STRV_EACH (word, argv) {
		if (line.size)
			buf_add_char(&line, ' ');
		text_add_quoted(&line, word);
	}
	return buf_take(&line);
}

/* These may explain a refusal or an ask, so they are told before either. */
static void tell_warnings(struct exec *x, const struct authority *a)
{
	AUTO(strv) struct strv warnings = { 0 };
	invocation_warnings(a->invocation, &warnings);
	strv_extend(&warnings, config_warnings(a->config)->items);
	STRV_EACH (warning, &warnings)
		x->on_note(x, warning);
}

static bool exec_plan(struct call *c, struct err *e)
{
	struct exec *x = c->attachment;
	if (!TAKE(x->warned, true))
		tell_warnings(x, c->authority);
	return shell_judge(c, false, e);
}

static json_object *exec_preview(struct call *c)
{
	return json_strings("workdir", c->authority->invocation->directory);
}

static void exec_on_started(void *data, int fds[STREAM_COUNT])
{
	struct exec *x = ((struct call *)data)->attachment;
	x->on_started(x, fds);
}

static void exec_on_note(void *data, const char *note)
{
	struct call *c = data;
	struct exec *x = c->attachment;
	if (command_end_note(&x->end, note))
		x->on_note(x, note);
}

static void exec_on_exit(void *data, const struct outcome *o, UNUSED const char *said)
{
	struct call *c = data;
	struct exec *x = c->attachment;
	x->process = NULL;
	command_end_set(&x->end, o, json_int(c->input, "timeout", 0));
	c->status = details_take_end(&c->details, &x->end);
	call_complete(c);
}

static void exec_run(struct call *c)
{
	static const struct launch_ops ops = { .on_started = exec_on_started,
					       .on_note = exec_on_note,
					       .on_exit = exec_on_exit };
	struct exec *x = c->attachment;
	const struct authority *a = c->authority;
	if (a->resolution.warning)
		x->on_note(x, a->resolution.warning);
	struct launch launch = { .argv = &x->argv,
				 .stdio = x->stdio,
				 .rows = x->rows,
				 .columns = x->columns,
				 .timeout_ms = json_int(c->input, "timeout", 0) };
	AUTO(mem) char *directory = NULL;
	shell_place(c, &launch, &directory);
	struct err e;
	if (!(x->process = launch_start(c->authority, &c->verdict, &launch, &ops, c, &e)))
		call_fail(c, &e);
}

static void exec_cancel(struct call *c)
{
	process_kill(((struct exec *)c->attachment)->process);
}

const struct tool tool_exec = {
	.name = "shell",
	.permission = "shell",
	.params = shell_params,
	.unmasked = true,
	.plan = exec_plan,
	.preview = exec_preview,
	.run = exec_run,
	.cancel = exec_cancel,
};
