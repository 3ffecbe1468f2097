/* Blocking work in lanes, so that a stalled workspace holds up nothing but itself. */
#include "daemon/base/lane.h"

#include "common/mem.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <uv.h>

struct lane_job {
	TAILQ_ENTRY(lane_job) link;
	char *lane;
	void (*work)(void *data), (*done)(void *data);
	void *data;
	uv_thread_t thread;
	uv_async_t worked;
	uv_work_t pooled; /* used in place of the thread if none can be made */
};

/* In order of arrival. The first of each lane is the one that runs. */
static TAILQ_HEAD(, lane_job) jobs = TAILQ_HEAD_INITIALIZER(jobs);

static struct lane_job *first_in(const char *lane)
{
	struct lane_job *job = TAILQ_FIRST(&jobs);
	while (job && !str_eq(job->lane, lane))
		job = TAILQ_NEXT(job, link);
	return job;
}

static void job_on_close(uv_handle_t *handle)
{
	AUTO(mem) struct lane_job *job = handle->data;
	free(job->lane);
}

static void start(struct lane_job *job);

static void finish(struct lane_job *job)
{
	job->done(job->data);
	TAILQ_REMOVE(&jobs, job, link);
	struct lane_job *next = first_in(job->lane);
	if (next)
		start(next);
	uv_close((uv_handle_t *)&job->worked, job_on_close);
}

/* Without work of its own, a job opens its lane's directory, which no cache of attributes answers.
 */
static void run(struct lane_job *job)
{
	if (job->work)
		job->work(job->data);
	else
		drop_fd(&(int){ open(job->lane, O_RDONLY | O_DIRECTORY | O_CLOEXEC) });
}

static void work_on_thread(void *data)
{
	struct lane_job *job = data;
	run(job);
	uv_async_send(&job->worked);
}

static void job_on_worked(uv_async_t *worked)
{
	struct lane_job *job = worked->data;
	uv_thread_join(&job->thread);
	finish(job);
}

static void work_on_pool(uv_work_t *pooled)
{
	run(pooled->data);
}

static void job_on_pooled(uv_work_t *pooled, UNUSED int status)
{
	finish(pooled->data);
}

static void start(struct lane_job *job)
{
	job->worked.data = job->pooled.data = job;
	uv_async_init(uv_default_loop(), &job->worked, job_on_worked);
	if (uv_thread_create(&job->thread, work_on_thread, job) < 0)
		uv_queue_work(uv_default_loop(), &job->pooled, work_on_pool, job_on_pooled);
}

void lane_run(const char *lane, void (*work)(void *data), void (*done)(void *data), void *data)
{
	struct lane_job *job = NEW(struct lane_job);
	*job = (struct lane_job){ .lane = xstrdup(lane), .work = work, .done = done, .data = data };
	TAILQ_INSERT_TAIL(&jobs, job, link);
	if (first_in(lane) == job)
		start(job);
}

void lane_await(const char *directory, void (*done)(void *data), void *data)
{
	lane_run(directory, NULL, done, data);
}
