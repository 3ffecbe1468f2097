/* An unattended command, whose output the daemon collects. */
#include "daemon/process/captured_command.h"

#include "common/byte_stream.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/secrets/secrets.h"
#include "daemon/store/events.h"
#include "daemon/tools/shell.h"

#include <inttypes.h>
#include <sys/param.h>
#include <uv.h>

/* A preview shows the newest output now and then, so a quick command needs none. */
enum { PREVIEW_MS = 50, PREVIEW_SIZE = 8 << 10 };
enum { STDERR_KEPT = 2 << 10 };

struct collector {
	struct command command;
	struct authority *authority;
	struct process *process; /* NULL once it has ended */
	const struct call *call; /* NULL for a background command */
	struct secrets *secrets; /* as they were at its end, if its output is cut */
	uint64_t timeout_ms;
	command_end_fn *on_end;
	void *data;
	bool failed; /* in a way that the sandbox may explain */
	char *input;
	struct byte_stream *errors; /* NULL if stderr is part of the output */

	struct byte_stream *output;
	uv_timer_t timer;
	struct buf unseen;
};

static void collector_on_timer(uv_timer_t *timer)
{
	struct collector *c = timer->data;
	size_t size = text_whole(c->unseen.data, c->unseen.size);
	AUTO(json) json_object *event = json_strings("callID", c->command.spool.task.text);
	json_set(event, "text", json_new_text(c->unseen.data, size));
	event_preview(c->command.spool.session.text, "output.delta", event);
	buf_consume(&c->unseen, size);
	/* The command may have shown a secret file that it has made, and will remove. */
	secrets_load(c->authority, NULL, NULL, NULL);
}

static void collector_on_output(void *data, const char *chunk, size_t size)
{
	struct collector *c = data;
	spool_add(&c->command.spool, chunk, size);
	size_t shown = MIN(size, PREVIEW_SIZE);
	buf_consume(&c->unseen, MAX(c->unseen.size + shown, PREVIEW_SIZE) - PREVIEW_SIZE);
	buf_add(&c->unseen, chunk + size - shown, shown);
	if (!uv_is_active((uv_handle_t *)&c->timer))
		uv_timer_start(&c->timer, collector_on_timer, PREVIEW_MS, 0);
}

static void collector_on_started(void *data, int take_fds[STREAM_COUNT])
{
	struct collector *c = data;
	c->output = byte_stream_read(TAKE(take_fds[STREAM_OUT], -1), collector_on_output, c);
	if (c->input) {
		struct byte_stream *input = byte_stream_new(NULL, NULL, NULL);
		byte_stream_attach(input, -1, TAKE(take_fds[STREAM_IN], -1));
		byte_stream_write(input, c->input, strlen(c->input));
		byte_stream_close(input);
	}
	if (c->errors)
		byte_stream_attach(c->errors, TAKE(take_fds[STREAM_ERR], -1), -1);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		drop_fd(&take_fds[i]);
}

static void collector_on_note(void *data, const char *note)
{
	shell_note(((struct collector *)data)->command.details, note);
}

static void collector_on_close(uv_handle_t *handle)
{
	struct collector *c = handle->data;
	byte_stream_close(c->errors);
	free(c->input);
	drop_buf(&c->unseen);
	drop_spool(&c->command.spool);
	drop_json(&c->command.details);
	drop_authority(&c->authority);
	drop_secrets(&c->secrets);
	free(c);
}

static void explain_failure(struct collector *c)
{
	AUTO(buf) struct buf output = { 0 };
	spool_show(&c->command.spool, c->secrets, &output);
	AUTO(mem) char *hint = authority_explain(c->authority, output.data, output.size);
	if (hint)
		shell_note(c->command.details, hint);
}

static void collector_end(void *data, struct secrets *take_s)
{
	struct collector *c = data;
	c->secrets = take_s;
	if (c->failed)
		explain_failure(c);
	c->on_end(c->data, &c->command);
	uv_close((uv_handle_t *)&c->timer, collector_on_close);
}

static void collector_on_exit(void *data, const struct outcome *o)
{
	struct collector *c = data;
	byte_stream_drain(c->output);
	byte_stream_close(c->output);
	c->command.status = shell_outcome(o, c->timeout_ms, c->command.details);
	AUTO(mem) char *said = c->errors ? byte_stream_tail_text(c->errors) : NULL;
	if (said && *said && json_int(c->command.details, "exit", 0))
		shell_note(c->command.details, said);
	c->failed = o->code && c->command.status == CALL_COMPLETED && !c->errors;
	c->process = NULL;
	/* Output is masked before it is cut, and the command may have made a secret itself. */
	if (c->call && c->command.spool.file)
		secrets_load(c->authority, &c->call->secret_files, collector_end, c);
	else
		collector_end(c, NULL);
}

static const struct process_ops ops = { collector_on_started, collector_on_note,
					collector_on_exit };

static struct command *collector_open(struct collector *take_c, struct call *call, bool background)
{
	struct collector *c = take_c;
	spool_init(&c->command.spool, call, background);
	c->command.details = background ? json_object_new_object() : json_object_get(call->details);
	c->call = background ? NULL : call;
	c->authority = authority_ref(call->authority);
	uv_timer_init(uv_default_loop(), &c->timer);
	c->timer.data = c;
	return &c->command;
}

struct command *command_start(struct call *call, const struct strv *argv, uint64_t timeout_ms,
			      command_end_fn *on_end, void *data, struct err *e)
{
	struct launch launch = {
		.argv = argv, .stdio = STDIO_MERGED, .timeout_ms = timeout_ms, .unattended = true
	};
	AUTO(mem) struct collector *c = NEW(struct collector);
	*c = (struct collector){ .timeout_ms = timeout_ms, .on_end = on_end, .data = data };
	if (!(c->process = shell_launch(call, &launch, &ops, c, e)))
		return NULL;
	return collector_open(TAKE(c, NULL), call, json_flag(call->input, "background"));
}

struct command *command_start_program(struct call *call, const struct launch *l, const char *input,
				      command_end_fn *on_end, void *data, struct err *e)
{
	struct launch launch = *l;
	launch.stdio = input ? STDIO_INPUT : 0;
	AUTO(mem) struct collector *c = NEW(struct collector);
	*c = (struct collector){ .timeout_ms = l->timeout_ms, .on_end = on_end, .data = data };
	if (!(c->process = launch_start(call->authority, &call->verdict, &launch, &ops, c, e)))
		return NULL;
	c->input = xstrdup(input);
	c->errors = byte_stream_new_tail(STDERR_KEPT);
	return collector_open(TAKE(c, NULL), call, false);
}

void command_kill(struct command *command)
{
	struct process *process = OWNER(command, struct collector, command)->process;
	if (process)
		process_kill(process);
}

static void add_remark(struct buf *out, const char *remark)
{
	bool midline = out->size && out->data[out->size - 1] != '\n';
	buf_printf(out, "%s[%s]\n", midline ? "\n" : "", remark);
}

void command_add_ending(const struct command *command, struct buf *out)
{
	int64_t exit = json_int(command->details, "exit", 0);
	AUTO(mem) char *status = xformat("exit status %" PRId64, exit);
	if (exit)
		add_remark(out, json_str(command->details, "error") ?: status);
	JSON_EACH (note, json_at(command->details, "notes"))
		add_remark(out, json_object_get_string(note));
}

void command_show(const struct command *command, struct call *c)
{
	spool_show(&command->spool, OWNER(command, struct collector, command)->secrets, &c->output);
	if (command->spool.file)
		json_set_str(c->details, "taskID", c->id.text);
	command_add_ending(command, &c->output);
}
