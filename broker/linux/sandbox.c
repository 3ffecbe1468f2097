/* One init, in a sandbox or not, as the broker sees it. */
#include "broker/linux/sandbox.h"

#include "broker/base/pair.h"
#include "broker/linux/arguments.h"
#include "broker/linux/child.h"
#include "broker/linux/launcher.h"
#include "broker/linux/private_dirs.h"
#include "broker/linux/shared_namespaces.h"
#include "common/mem.h"

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <uv.h>

enum { ERRORS_MAX = 4096 };

struct sandbox {
	uv_timer_t timer; /* for the next attempt to launch it */
	struct setup setup;
	char *session;
	struct share share;
	struct child child;	 /* bubblewrap, or natively the init */
	struct channel *channel; /* NULL until it is launched */
	int control, errors, listener;
	bool ready, begun, reported;
	const struct sandbox_ops *ops;
	void *data;
};

static void sandbox_on_frame(void *data, struct frame *f)
{
	struct sandbox *s = data;
	if (f->type == INIT_READY && !s->ready) {
		s->ready = true;
		s->listener = f->fd_count ? TAKE(f->fds[0], -1) : -1;
		if (s->ops->on_ready)
			s->ops->on_ready(s->data);
	} else if (f->type == BROKER_STARTED && s->begun) {
		s->ops->on_started(s->data, f);
	} else if (f->type == BROKER_EXITED) {
		AUTO(outcome) struct outcome o = { 0 };
		s->reported = outcome_decode(f->data, f->size, &o);
		s->ops->on_end(s->data, &o);
	}
}

/* The init has ended without sending an outcome. What it, or bubblewrap, printed is the only clue.
 */
static void sandbox_on_end(void *data, const char *problem)
{
	struct sandbox *s = data;
	char printed[ERRORS_MAX];
	ssize_t size = pread(s->errors, printed, sizeof(printed), 0);
	while (size > 0 && printed[size - 1] == '\n')
		size--;
	if (problem && size <= 0)
		size = snprintf(printed, sizeof(printed), "%s", problem);
	AUTO(outcome)
	struct outcome o = {
		.kind = s->begun ? OUTCOME_LOST : OUTCOME_NOT_RUN,
		.reason = xformat("%s%s%.*s",
				  s->begun ? "the process that supervised the command has died"
					   : "the sandbox could not be built",
				  size > 0 ? ": " : "", size > 0 ? (int)size : 0, printed),
	};
	s->ops->on_end(s->data, &o);
}

/* Every step of a build that touches the disk happens here, in the child. */
static _Noreturn void become_init(const struct sandbox *s, int channel, int control)
{
	struct child_spec spec = {
		.role = "init", .output = s->errors, .channel = channel, .control = control
	};
	struct build_mode how = { .as_root = geteuid() == 0 };
	struct strv options = { 0 };
	struct err e;
	if (!s->setup.confined)
		child_exec(&spec);
	if (!(spec.launcher = launcher_path(&e)) || !private_dirs_prepare(&s->setup.plan, &e) ||
	    !share_enter(&s->share, &s->setup, &how.assembled, &e)) {
		dprintf(s->errors, "%s\n", e.msg);
		_exit(EXIT_FAILURE);
	}
	arguments_add(&s->setup, how, &options, &spec.texts);
	spec.options = options.items;
	child_exec(&spec);
}

static bool launch(struct sandbox *s, struct err *e)
{
	static const struct channel_ops ops = { .on_frame = sandbox_on_frame,
						.on_end = sandbox_on_end };
	AUTO(pair) struct pair channel = PAIR_NONE;
	AUTO(pair) struct pair control = PAIR_NONE;
	if (!pair_open(&channel, e) || !pair_open(&control, e))
		return false;
	if ((s->errors = memfd_create("errors", MFD_CLOEXEC)) < 0)
		return fail(e, ERR_IO, errno, "cannot start a command");
	size_t count;
	AUTO(mem) int *keep = share_list_fds(&s->share, &count);
	*PUSH(keep, count) = s->errors;
	*PUSH(keep, count) = channel.theirs;
	*PUSH(keep, count) = control.theirs;
	pid_t pid = child_fork(&s->child, keep, count, e);
	if (pid < 0)
		return false;
	if (pid == 0)
		become_init(s, channel.theirs, control.theirs);
	s->channel = channel_start(TAKE(channel.ours, -1), &ops, s);
	s->control = TAKE(control.ours, -1);
	AUTO(buf) struct buf bytes = { 0 };
	setup_encode(&s->setup, &bytes);
	channel_send(s->channel,
		     &(struct frame){ .type = INIT_SETUP, .data = bytes.data, .size = bytes.size });
	return true;
}

static void sandbox_on_due(uv_timer_t *timer)
{
	struct sandbox *s = OWNER(timer, struct sandbox, timer);
	struct err e;
	enum share_state state = s->setup.confined
					 ? share_acquire(&s->share, &s->setup, s->session, &e)
					 : SHARE_READY;
	if (state == SHARE_FAILED || (state == SHARE_READY && !launch(s, &e)))
		s->ops->on_end(s->data,
			       &(struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = e.msg });
}

static void sandbox_on_progress(struct share *share)
{
	struct sandbox *s = OWNER(share, struct sandbox, share);
	if (!s->channel)
		uv_timer_start(&s->timer, sandbox_on_due, 0, 0);
}

struct sandbox *sandbox_start(const struct buf *blueprint, const char *session,
			      const struct sandbox_ops *ops, void *data)
{
	struct sandbox *s = NEW(struct sandbox);
	/* A zeroed setup is not confined, so nothing may be built from one that was cut short. */
	if (!setup_decode(blueprint->data, blueprint->size, &s->setup))
		abort();
	s->session = xstrdup(session);
	s->share.on_progress = sandbox_on_progress;
	s->control = s->errors = s->listener = -1;
	sandbox_adopt(s, ops, data);
	uv_timer_init(uv_default_loop(), &s->timer);
	uv_timer_start(&s->timer, sandbox_on_due, 0, 0);
	return s;
}

bool sandbox_adopt(struct sandbox *s, const struct sandbox_ops *ops, void *data)
{
	assert(!s->begun);
	s->ops = ops;
	s->data = data;
	return s->ready;
}

void sandbox_refresh(struct sandbox *s)
{
	size_t count;
	AUTO(mem) int *keep = share_list_fds(&s->share, &count);
	struct child refresher = { 0 };
	struct err ignored;
	if (s->share.count > 1 && child_fork(&refresher, keep, count, &ignored) == 0) {
		share_refresh(&s->share);
		_exit(EXIT_SUCCESS);
	}
	child_forget(&refresher);
}

int sandbox_run(struct sandbox *s, const struct prepared_command *c)
{
	assert(s->ready && !s->begun);
	s->begun = true;
	AUTO(buf) struct buf bytes = { 0 };
	command_encode(c, &bytes);
	channel_send(s->channel,
		     &(struct frame){ .type = BROKER_RUN, .data = bytes.data, .size = bytes.size });
	return TAKE(s->listener, -1);
}

void sandbox_signal(struct sandbox *s, uint8_t number)
{
	assert(s->begun);
	send(s->control, &number, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void sandbox_on_close(uv_handle_t *handle)
{
	struct sandbox *s = OWNER(handle, struct sandbox, timer);
	drop_setup(&s->setup);
	free(s->session);
	free(s);
}

void sandbox_close(struct sandbox *s)
{
	/* An init that has reported an outcome has ended its tree, and is about to exit. */
	if (s->reported)
		child_forget(&s->child);
	child_end(&s->child);
	if (s->channel)
		channel_close(s->channel);
	drop_share(&s->share);
	drop_fd(&s->control);
	drop_fd(&s->errors);
	drop_fd(&s->listener);
	uv_close((uv_handle_t *)&s->timer, sandbox_on_close);
}
