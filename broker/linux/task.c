/* Work that may block, done in a worker process while the loop goes on. */
#include "broker/linux/task.h"

#include "broker/base/pair.h"
#include "broker/linux/child.h"
#include "common/mem.h"

#include <assert.h>
#include <sys/prctl.h>
#include <uv.h>

enum { TASK_DONE = 1, TASK_FAILED };

/* A worker, and the question that it is working on. */
struct task {
	uv_timer_t timer; /* reports `failure` */
	struct err failure;
	const struct task_kind *kind;
	struct child worker;
	struct channel *channel;
	task_cb *done; /* NULL while the worker is idle */
	void *data;
};

/* A command's look-up may coincide with a spare's. */
static struct task *idle[2];

static bool answer(const struct task_kind *kind, const struct frame *question, int fd)
{
	struct task_answer a = { 0 };
	struct err e;
	if (kind->work(question, &a, &e)) {
		a.frame.type = TASK_DONE;
		a.frame.data = a.payload.data;
		a.frame.size = a.payload.size;
	} else {
		a.frame =
			(struct frame){ .type = TASK_FAILED, .data = e.msg, .size = strlen(e.msg) };
	}
	bool sent = frame_send(fd, &a.frame);
	drop_buf(&a.payload);
	return sent;
}

static _Noreturn void worker_main(const struct task_kind *kind, struct frame question, int fd)
{
	struct buf storage = { 0 };
	prctl(PR_SET_NAME, "zuno-worker");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (answer(kind, &question, fd) && kind->reuses_workers &&
	       frame_receive(fd, &question, &storage)) {
	}
	_exit(EXIT_SUCCESS);
}

static void task_on_close(uv_handle_t *handle)
{
	free(OWNER(handle, struct task, timer));
}

void task_cancel(struct task *t)
{
	if (!t)
		return;
	for (size_t i = 0; i < COUNT(idle); i++)
		if (idle[i] == t)
			idle[i] = NULL;
	/* An idle worker ends by itself when its channel closes. */
	if (!t->done)
		child_forget(&t->worker);
	child_end(&t->worker);
	if (t->channel)
		channel_close(t->channel);
	uv_close((uv_handle_t *)&t->timer, task_on_close);
}

static void task_on_failure(uv_timer_t *timer)
{
	struct task *t = OWNER(timer, struct task, timer);
	task_cancel(t);
	if (t->done)
		t->done(t->data, NULL, t->failure.msg);
}

static void task_on_end(void *data, const char *problem)
{
	struct task *t = data;
	err_set(&t->failure, ERR_IO, 0, "zuno-broker lost a worker: %s", problem ?: "it has died");
	task_on_failure(&t->timer);
}

static void task_on_frame(void *data, struct frame *f)
{
	struct task *t = data;
	task_cb *done = TAKE(t->done, NULL);
	assert(done);
	uv_timer_stop(&t->timer);
	size_t place = 0;
	while (place < COUNT(idle) && idle[place])
		place++;
	if (t->kind->reuses_workers && place < COUNT(idle))
		idle[place] = t;
	else
		task_cancel(t);
	AUTO(mem) char *problem = f->type == TASK_DONE ? NULL : xstrndup(f->data, f->size);
	done(t->data, problem ? NULL : f, problem);
}

static void start_worker(struct task *t, const struct frame *question)
{
	static const struct channel_ops ops = { .on_frame = task_on_frame, .on_end = task_on_end };
	AUTO(pair) struct pair p = PAIR_NONE;
	if (!pair_open(&p, &t->failure))
		return;
	int keep[1 + FRAME_FDS_MAX] = { p.theirs };
	memcpy(keep + 1, question->fds, sizeof(question->fds));
	pid_t pid = child_fork(&t->worker, keep, 1 + question->fd_count, &t->failure);
	if (pid == 0)
		worker_main(t->kind, *question, p.theirs);
	if (pid > 0)
		t->channel = channel_start(TAKE(p.ours, -1), &ops, t);
}

struct task *task_start(const struct task_kind *kind, const struct frame *question, task_cb *done,
			void *data)
{
	assert(!kind->reuses_workers || !question->fd_count);
	struct task *t = NULL;
	for (size_t i = 0; !t && i < COUNT(idle); i++)
		if (idle[i] && idle[i]->kind == kind)
			t = TAKE(idle[i], NULL);
	if (t) {
		channel_send(t->channel, question);
	} else {
		t = NEW(struct task);
		t->kind = kind;
		uv_timer_init(uv_default_loop(), &t->timer);
		start_worker(t, question);
	}
	t->done = done;
	t->data = data;
	if (t->channel)
		err_set(&t->failure, ERR_SANDBOX, 0, TASK_TOO_SLOW);
	uv_timer_start(&t->timer, task_on_failure, t->channel ? TASK_MS_MAX : 0, 0);
	return t;
}

void tasks_release(void)
{
	for (size_t i = 0; i < COUNT(idle); i++)
		task_cancel(idle[i]);
}
