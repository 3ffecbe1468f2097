/* A command that nobody attends, whose output the daemon captures. */
#include "daemon/process/captured_command.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/process/failure_hint.h"
#include "daemon/store/events.h"

#include <assert.h>
#include <sys/param.h>
#include <uv.h>

/* A preview shows the newest output now and then, so a quick command needs none. */
enum { PREVIEW_MS = 50, PREVIEW_SIZE = 8 << 10 };
enum { STDERR_KEPT = 2 << 10 };

struct collector {
	struct command command;
	struct authority *authority;
	struct process *process; /* NULL once it has ended */
	uint64_t timeout_ms;
	command_end_fn *on_end;
	void *data;
	void (*on_preview)(struct authority *a);
	bool merged; /* stderr is part of the output */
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
	c->on_preview(c->authority);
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

static void collector_on_note(void *data, const char *note)
{
	command_end_note(&((struct collector *)data)->command.end, note);
}

static void collector_on_close(uv_handle_t *handle)
{
	struct collector *c = handle->data;
	drop_buf(&c->unseen);
	drop_spool(&c->command.spool);
	free(c->command.end.error);
	drop_strv(&c->command.end.notes);
	drop_authority(&c->authority);
	free(c);
}

static void collector_on_exit(void *data, const struct outcome *o, const char *said)
{
	struct collector *c = data;
	uv_timer_stop(&c->timer);
	c->process = NULL;
	struct command_end *end = &c->command.end;
	command_end_set(end, o, c->timeout_ms);
	if (!c->merged && end->exit) {
		if (*said)
			command_end_note(end, said);
		end->failed = true;
	}
	c->on_end(c->data, &c->command);
}

struct command *command_start(const struct command_request *r, command_end_fn *on_end, void *data,
			      struct err *e)
{
	static const struct launch_ops ops = { .on_output = collector_on_output,
					       .on_note = collector_on_note,
					       .on_exit = collector_on_exit,
					       .said_max = STDERR_KEPT };
	AUTO(mem) struct collector *c = NEW(struct collector);
	struct process *process = launch_start(r->authority, r->admitted, r->launch, &ops, c, e);
	if (!process)
		return NULL;
	*c = (struct collector){ .command.spool = spool_for(r->authority, r->session, r->task),
				 .authority = authority_ref(r->authority),
				 .process = process,
				 .timeout_ms = r->launch->timeout_ms,
				 .on_end = on_end,
				 .data = data,
				 .on_preview = r->on_preview,
				 .merged = r->launch->stdio & STDIO_MERGED };
	uv_timer_init(uv_default_loop(), &c->timer);
	c->timer.data = c;
	return &TAKE(c, NULL)->command;
}

void command_kill(struct command *command)
{
	struct process *process = OWNER(command, struct collector, command)->process;
	if (process)
		process_kill(process);
}

void command_explain(struct command *command, const struct secrets *secrets)
{
	const struct authority *a = OWNER(command, struct collector, command)->authority;
	if (!command->end.exit || command->end.failed)
		return;
	AUTO(buf) struct buf output = { 0 };
	spool_show(&command->spool, secrets, &output);
	AUTO(mem) char *hint = failure_hint(a, output.data, output.size);
	if (hint)
		command_end_note(&command->end, hint);
}

void command_close(struct command *command)
{
	struct collector *c = OWNER(command, struct collector, command);
	assert(!c->process);
	uv_close((uv_handle_t *)&c->timer, collector_on_close);
}
