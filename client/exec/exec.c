/* `zuno exec`: one command through both gates, with no model. */
#include "client/api.h"
#include "client/exec/exec_loop.h"
#include "client/invocation.h"
#include "common/file.h"
#include "proto/channel.h"
#include "proto/command.h"

#include <sys/stat.h>

/* One pipe for both keeps the order of what goes to one file. */
static bool outputs_are_merged(void)
{
	struct stat out, err;
	return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
	       file_is_same(&out, &err);
}

static uint32_t choose_stdio(const struct terminal *t)
{
	uint32_t stdio = t->stdio;
	if (!(stdio & STDIO_PTY_IN) && input_exists())
		stdio |= STDIO_INPUT;
	if (!(stdio & (STDIO_PTY_OUT | STDIO_PTY_ERR)) && outputs_are_merged())
		stdio |= STDIO_MERGED;
	return stdio;
}

/* Input from /dev/null says that nobody is there, wherever the output goes. */
static bool can_ask(uint32_t stdio)
{
	return stdio & STDIO_PTY_IN || (stdio & STDIO_PTY_ERR && stdio & STDIO_INPUT);
}

static void describe_command(const struct args *a, const struct terminal *t, json_object *request)
{
	json_set(request, "argv", invocation_strings(a->operands.items));
	args_copy(a, OPT_SESSION, request, "sessionID");
	args_copy(a, OPT_EXPECTED_GIT_HEAD, request, "expectedGitHead");
	double timeout_ms = args_number(a, OPT_TIMEOUT, 0) * 1000;
	if (timeout_ms > 0)
		json_set_int(request, "timeout", (int64_t)timeout_ms ?: 1);
	uint32_t stdio = choose_stdio(t);
	struct winsize size = terminal_size(t);
	json_set_int(request, "stdio", stdio);
	json_set_int(request, "rows", size.ws_row);
	json_set_int(request, "columns", size.ws_col);
	json_set_bool(request, "canAsk", can_ask(stdio));
}

/* Says which boundary the command met, if its last output shows one. */
static void explain(struct exec_loop *x)
{
	AUTO(buf) struct buf output = { 0 };
	for (size_t i = 0; i < FROM_COUNT; i++)
		buf_add(&output, x->outputs[i].tail.data, x->outputs[i].tail.size);
	if (!output.size)
		return;
	json_object *question = json_object_new_object();
	json_set(question, "output", json_new_text(output.data, output.size));
	AUTO(json) json_object *answer = NULL;
	struct frame f = { 0 };
	struct err ignored; /* the command's own result stands without the hint */
	if (exec_send(x, EXEC_EXPLAIN, question, &ignored) &&
	    exec_receive(x, &f, &answer, &ignored) && json_str(answer, "message"))
		exec_say(x, json_str(answer, "message"));
	frame_close_fds(&f);
}

static bool report_end(struct exec_loop *x, int *status, struct err *e)
{
	*status = (int)json_int(x->exit, "exit", EXIT_COULD_NOT_RUN);
	if (json_str(x->exit, "message"))
		exec_say(x, json_str(x->exit, "message"));
	/* A reader that left is the command's affair; output lost otherwise is no success. */
	for (size_t i = 0; i < FROM_PTY; i++)
		if (x->outputs[i].error && x->outputs[i].error != EPIPE &&
		    x->outputs[i].error != EBADF)
			return fail(e, ERR_IO, x->outputs[i].error,
				    "cannot write the command's output");
	if (json_flag(x->exit, "explainable"))
		explain(x);
	return true;
}

bool verb_exec(const struct args *a, int *status, struct err *e)
{
	AUTO(json) json_object *request = NULL;
	AUTO(api) struct api api = api_for_commands();
	AUTO(exec_loop) struct exec_loop x;
	exec_loop_init(&x);
	x.automatic = a->values[OPT_AUTO];
	if (!invocation_body(a, &request, e) ||
	    (x.daemon = api_upgrade(&api, "/api/exec", EXEC_UPGRADE, e)) < 0)
		return false;
	describe_command(a, &x.terminal, request);
	return exec_catch_signals(&x, e) && exec_send(&x, EXEC_REQUEST, TAKE(request, NULL), e) &&
	       exec_loop_run(&x, e) && report_end(&x, status, e);
}
