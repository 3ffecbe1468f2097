/* The main loop: keys, entered lines, frames, and waiting. */
#include "client/terminal/loop.h"

#include "client/terminal/commands.h"
#include "client/terminal/follow.h"
#include "client/terminal/input.h"
#include "client/terminal/screen.h"
#include "client/terminal/tty.h"
#include "client/terminal/view.h"

#include <fcntl.h>

enum { READ_SIZE = 64 << 10, FRAME_MS = 16, SEQUENCE_MS = 40 };

static const int watched[] = { SIGWINCH, SIGTSTP, SIGCONT };

struct loop {
	struct app *app;
	uv_poll_t keyboard;
	uv_signal_t signals[COUNT(watched)];
	uv_timer_t wake;
	uint64_t read_ms, drawn_ms;
};

static void loop_on_keys(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct loop *l = OWNER(poll, struct loop, keyboard);
	struct buf *bytes = &l->app->keys.bytes;
	ssize_t size = read(STDIN_FILENO, buf_reserve(bytes, READ_SIZE), READ_SIZE);
	if (size > 0)
		buf_grew(bytes, size);
	else if (size == 0 || (errno != EINTR && errno != EAGAIN))
		l->app->leaving = true;
	l->read_ms = uv_now(poll->loop);
}

static void loop_on_signal(uv_signal_t *handle, int number)
{
	struct loop *l = handle->data;
	if (number == SIGTSTP)
		input_suspend(l->app);
	if (number == SIGCONT)
		tty_set(TTY_RAW);
	screen_measure();
}

/* libuv goes on to poll after running its timers, unless it is stopped. */
static void loop_on_wake(uv_timer_t *timer)
{
	uv_stop(timer->loop);
}

static void draw_and_wait(struct loop *l)
{
	uint64_t now = uv_now(uv_default_loop()), delay = l->drawn_ms + FRAME_MS - now;
	if (now >= l->drawn_ms + FRAME_MS) {
		delay = view_draw(l->app);
		l->drawn_ms = uv_now(uv_default_loop());
	}
	if (keys_undecided(&l->app->keys))
		delay = FRAME_MS;
	if (delay)
		uv_timer_start(&l->wake, loop_on_wake, delay, 0);
	uv_run(uv_default_loop(), UV_RUN_ONCE);
	uv_timer_stop(&l->wake);
}

static bool loop_work(void *data)
{
	struct loop *l = data;
	struct app *app = l->app;
	uint32_t key = keys_next(&app->keys, uv_now(uv_default_loop()) >= l->read_ms + SEQUENCE_MS);
	if (key)
		input_key(app, key);
	else if (!input_tick(app) && !commands_step(app))
		draw_and_wait(l);
	return !app->leaving;
}

static void watch(struct loop *l)
{
	uv_loop_t *loop = uv_default_loop();
	/* libuv makes it non-blocking, which would reach the shell that shares it. */
	int flags = fcntl(STDIN_FILENO, F_GETFL);
	uv_poll_init(loop, &l->keyboard, STDIN_FILENO);
	fcntl(STDIN_FILENO, F_SETFL, flags);
	uv_poll_start(&l->keyboard, UV_READABLE, loop_on_keys);
	uv_timer_init(loop, &l->wake);
	uv_timer_init(loop, &l->app->link.retry);
	uv_timer_init(loop, &l->app->link.watchdog);
	for (size_t i = 0; i < COUNT(watched); i++) {
		uv_signal_init(loop, &l->signals[i]);
		l->signals[i].data = l;
		uv_signal_start(&l->signals[i], loop_on_signal, watched[i]);
	}
}

static void say_farewell(struct app *app)
{
	const char *id = app_session_id(app);
	if (id && app->url)
		transcript_note(&app->transcript, "%sTo return: zuno attach %s --url %s",
				app->turn ? "The turn goes on. " : "", id, app->url);
	else if (id)
		transcript_note(&app->transcript, "%sTo return: zuno attach %s",
				app->turn ? "The turn goes on. " : "", id);
}

static void close_handle(uv_handle_t *handle, UNUSED void *data)
{
	if (!uv_is_closing(handle))
		uv_close(handle, NULL);
}

void loop_run(struct app *app, json_object *session)
{
	struct loop l = { .app = app };
	watch(&l);
	tty_set(TTY_RAW);
	screen_measure();
	if (session)
		follow_join(app, session);
	editor_run(app->editor, loop_work, &l);
	say_farewell(app);
	screen_draw("");
	tty_set(TTY_FOUND);
	follow_leave(app);
	uv_walk(uv_default_loop(), close_handle, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
