/* Commands that go on after their call has returned. */
#include "daemon/call/background.h"

#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/store/events.h"
#include "daemon/store/store.h"

enum { RUNNING_MAX = 32, REMEMBERED = 256, TITLE_MAX = 200 };

static TAILQ_HEAD(, background) commands = TAILQ_HEAD_INITIALIZER(commands);
static size_t ended_count;

struct background *background_next(const char *session, struct background *previous)
{
	struct background *b = previous ? TAILQ_NEXT(previous, link) : TAILQ_FIRST(&commands);
	while (b && session && !str_eq(b->session.text, session))
		b = TAILQ_NEXT(b, link);
	return b;
}

size_t background_running(const char *session)
{
	size_t count = 0;
	for (struct background *b = NULL; (b = background_next(session, b));)
		count += b->command != NULL;
	return count;
}

void background_cancel(const char *session, int64_t since_ms)
{
	for (struct background *b = NULL; (b = background_next(session, b));)
		if (b->command && b->began >= since_ms)
			command_kill(b->command);
}

static void forget_oldest(void)
{
	struct background *b = TAILQ_FIRST(&commands);
	while (b->command)
		b = TAILQ_NEXT(b, link);
	TAILQ_REMOVE(&commands, b, link);
	ended_count--;
	free(b->title);
	free(b);
}

static void background_on_end(void *data, struct command *command)
{
	struct background *b = data;
	AUTO(buf) struct buf ending = { 0 };
	command_explain(command, NULL);
	command_end_describe(&command->end, &ending);
	saved_add(command->spool.file, buf_str(&ending), ending.size);
	if (++ended_count > REMEMBERED)
		forget_oldest();
	b->command = NULL;
	checkpoint_leave(&b->effect);
	b->exit = command->end.exit;

	AUTO(details) struct call_details details = { .task = b->task };
	details_take_end(&details, &command->end);
	command_close(command);
	AUTO(json) json_object *event = details_add_json(&details, json_object_new_object());
	store_begin();
	event_append(b->session.text, "background.finished", event);
	store_commit_or_log();
	while (!LIST_EMPTY(&b->waiters))
		LIST_FIRST(&b->waiters)->on_end(LIST_FIRST(&b->waiters));
	host_release();
}

void background_run(struct call *c, const struct launch *l)
{
	AUTO(mem) struct background *b = NEW(struct background);
	struct err e;
	if (background_running(c->session.text) >= RUNNING_MAX)
		err_set(&e, ERR_CONFLICT, 0,
			"%d background commands are running already; cancel one with bg",
			RUNNING_MAX);
	else
		b->command = call_start_command(c, l, background_on_end, b, &e);
	if (!b->command) {
		call_fail(c, &e);
		return;
	}
	spool_open_file(&b->command->spool);
	b->session = c->session;
	b->task = c->id;
	b->title = xstrndup(c->title, TITLE_MAX);
	b->began = now_ms();
	checkpoint_prolong(&c->effect, &b->effect);
	TAILQ_INSERT_TAIL(&commands, b, link);
	b = NULL;
	host_hold();
	c->details.task = c->id;
	buf_printf(&c->output, "Running in the background with taskID %s. Follow it with bg.",
		   c->id.text);
	call_complete(c);
}
