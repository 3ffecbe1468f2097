/* A connected daemon, and its requests. */
#include "broker/connection.h"

#include "broker/ceiling.h"
#include "broker/execution.h"
#include "broker/linux/probe.h"
#include "broker/spares.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/wire.h"

#include <signal.h>
#include <sys/queue.h>

enum { REQUESTS_MAX = 1024 };

/* A command or a probe that has not been answered yet. */
struct request {
	LIST_ENTRY(request) link;
	struct connection *connection;
	uint32_t id;
	struct execution *execution; /* the command, or the probe's trial */
	/* The rest is for a probe. */
	struct sandbox_policy policy;
	struct task *conclusion;
};

struct connection {
	LIST_ENTRY(connection) link;
	struct channel *channel;
	LIST_HEAD(, request) requests;
	size_t request_count;
	void (*on_deserted)(void);
};

static LIST_HEAD(, connection) connections;

static struct request *request_find(struct connection *c, uint32_t id)
{
	struct request *r;
	LIST_FOREACH (r, &c->requests, link)
		if (r->id == id)
			break;
	return r;
}

static struct request *request_new(struct connection *c, uint32_t id)
{
	struct request *r = NEW(struct request);
	r->connection = c;
	r->id = id;
	LIST_INSERT_HEAD(&c->requests, r, link);
	c->request_count++;
	return r;
}

static void request_free(struct request *r)
{
	LIST_REMOVE(r, link);
	r->connection->request_count--;
	if (r->execution)
		execution_close(r->execution);
	task_cancel(r->conclusion);
	drop_policy(&r->policy);
	free(r);
}

static void answer(struct request *r, enum broker_frame type, const char *data, size_t size)
{
	channel_send(r->connection->channel,
		     &(struct frame){ .type = type, .id = r->id, .data = data, .size = size });
	request_free(r);
}

static void command_on_frame(void *data, struct frame *f)
{
	struct request *r = data;
	f->id = r->id;
	channel_send(r->connection->channel, f);
	f->fd_count = 0;
}

static void command_on_end(void *data, const struct outcome *o)
{
	AUTO(buf) struct buf payload = { 0 };
	outcome_encode(o, &payload);
	answer(data, BROKER_EXITED, payload.data, payload.size);
}

static void refuse_run(struct request *r, const char *reason)
{
	log_line(LOG_WARNING, "refused a command: %s", reason);
	command_on_end(r, &(struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = (char *)reason });
}

/* The frame itself was sound, so a command that is not costs only that command. */
static void open_run(struct request *r, const struct frame *f)
{
	static const struct execution_ops ops = { command_on_frame, command_on_end };
	AUTO(command) struct prepared_command command = { 0 };
	struct err e;
	if (command_decode(f->data, f->size, &command, &e))
		r->execution = execution_start(&command, true, &ops, r);
	else
		refuse_run(r, e.msg);
}

static void refuse_probe(struct request *r, const char *reason)
{
	AUTO(buf) struct buf payload = { 0 };
	probe_encode(&(struct probe){ .status = PROBE_INTERNAL, .error = (char *)reason },
		     &payload);
	answer(r, BROKER_PROBED, payload.data, payload.size);
}

/* What a probe's conclusion is drawn from. */
struct evidence {
	const struct sandbox_policy *policy;
	const char *malformed; /* why the policy could not be decoded, or NULL */
	const struct outcome *trial;
};

static bool conclude(const struct frame *question, struct task_answer *out, struct err *e)
{
	const struct evidence *v = (const void *)question->data;
	const char *refusal = v->malformed ?: ceiling_admits(v->policy, false, e) ? NULL : e->msg;
	AUTO(probe) struct probe probe = { 0 };
	probe_conclude(v->policy, refusal, v->trial, &probe);
	probe_encode(&probe, &out->payload);
	return true;
}

static void probe_on_concluded(void *data, struct frame *report, const char *problem)
{
	struct request *r = data;
	r->conclusion = NULL;
	if (report)
		answer(r, BROKER_PROBED, report->data, report->size);
	else
		refuse_probe(r, problem);
}

static void start_conclusion(struct request *r, const char *malformed, const struct outcome *trial)
{
	static const struct task_kind kind = { .work = conclude };
	const struct evidence evidence = { &r->policy, malformed, trial };
	r->conclusion = task_start(&kind, &(struct frame){ .data = (const char *)&evidence },
				   probe_on_concluded, r);
}

static void trial_on_frame(UNUSED void *data, struct frame *f)
{
	frame_close_fds(f);
}

static void trial_on_end(void *data, const struct outcome *o)
{
	struct request *r = data;
	start_conclusion(r, NULL, o);
	execution_close(TAKE(r->execution, NULL));
}

/* The trial is a command like any other, so it proves the very way in which those are confined. */
static void open_probe(struct request *r, const struct frame *f)
{
	static const struct execution_ops ops = { trial_on_frame, trial_on_end };
	AUTO(command) struct prepared_command trial = { 0 };
	struct err e;
	if (!policy_decode(f->data, f->size, &r->policy, &e) ||
	    !policy_decode(f->data, f->size, &trial.policy, &e)) {
		start_conclusion(r, e.msg, NULL);
		return;
	}
	probe_make_trial(&trial);
	r->execution = execution_start(&trial, false, &ops, r);
}

static bool handle_prepare(UNUSED struct connection *c, const struct frame *f,
			   UNUSED struct err *problem)
{
	AUTO(policy) struct sandbox_policy policy = { 0 };
	struct err ignored;
	if (policy_decode(f->data, f->size, &policy, &ignored))
		spares_build_later(&policy, 0, SPARE_AFTER_END_MS);
	return true;
}

/* Here and below, an unknown id is a command that has just ended. */
static bool handle_signal(struct connection *c, const struct frame *f, struct err *problem)
{
	struct wire w = { .at = f->data, .left = f->size };
	uint32_t number = wire_get_u32(&w);
	if (!wire_done(&w))
		return fail(problem, ERR_INVALID, 0, "a signal frame is malformed");
	struct request *r = request_find(c, f->id);
	if (r && r->execution && number > 0 && number < NSIG)
		execution_signal(r->execution, number);
	return true;
}

static bool handle_kill(struct connection *c, const struct frame *f, UNUSED struct err *problem)
{
	struct request *r = request_find(c, f->id);
	if (r && r->execution)
		execution_kill(r->execution);
	return true;
}

static bool handle_release(struct connection *c, const struct frame *f, struct err *problem)
{
	struct wire w = { .at = f->data, .left = f->size };
	AUTO(mem) char *session = wire_get_str(&w);
	if (!session || !wire_done(&w))
		return fail(problem, ERR_INVALID, 0, "a release frame is malformed");
	spares_release(session);
	channel_send(c->channel, &(struct frame){ .type = BROKER_RELEASED, .id = f->id });
	return true;
}

/* A frame either opens a request, or is dealt with at once. */
static const struct handler {
	/* A request needs an unused id, and counts toward REQUESTS_MAX until it is answered. Past
	 * that limit `refuse` answers it, and `open` is not called. */
	void (*open)(struct request *r, const struct frame *f);
	void (*refuse)(struct request *r, const char *reason);
	/* If this fails, the connection ends. */
	bool (*handle)(struct connection *c, const struct frame *f, struct err *problem);
} handlers[] = {
	[BROKER_PROBE] = { .open = open_probe, .refuse = refuse_probe },
	[BROKER_RUN] = { .open = open_run, .refuse = refuse_run },
	[BROKER_PREPARE] = { .handle = handle_prepare },
	[BROKER_SIGNAL] = { .handle = handle_signal },
	[BROKER_KILL] = { .handle = handle_kill },
	[BROKER_RELEASE] = { .handle = handle_release },
};

static bool dispatch(struct connection *c, const struct frame *f, struct err *problem)
{
	const struct handler *h = f->type < COUNT(handlers) ? &handlers[f->type] : NULL;
	if (!h || !(h->open || h->handle))
		return fail(problem, ERR_INVALID, 0, "a frame is of the unknown type %u", f->type);
	if (f->fd_count)
		return fail(problem, ERR_INVALID, 0, "a frame carries descriptors");
	if (h->handle)
		return h->handle(c, f, problem);
	if (request_find(c, f->id))
		return fail(problem, ERR_INVALID, 0, "the request id %u is in use", f->id);
	struct request *r = request_new(c, f->id);
	if (c->request_count <= REQUESTS_MAX) {
		h->open(r, f);
	} else {
		AUTO(mem)
		char *reason =
			xformat("%d commands are running already; end some of them", REQUESTS_MAX);
		h->refuse(r, reason);
	}
	return true;
}

static void connection_close(struct connection *c)
{
	while (!LIST_EMPTY(&c->requests))
		request_free(LIST_FIRST(&c->requests));
	channel_close(c->channel);
	LIST_REMOVE(c, link);
	free(c);
	if (LIST_EMPTY(&connections))
		spares_release(NULL);
}

static void connection_on_end(void *data, const char *problem)
{
	struct connection *c = data;
	void (*on_deserted)(void) = c->on_deserted;
	if (problem)
		log_line(LOG_WARNING, "closed a connection: %s", problem);
	connection_close(c);
	if (LIST_EMPTY(&connections))
		on_deserted();
}

static void connection_on_frame(void *data, struct frame *f)
{
	struct err problem;
	if (!dispatch(data, f, &problem))
		connection_on_end(data, problem.msg);
}

void connection_start(int take_fd, void (*on_deserted)(void))
{
	static const struct channel_ops ops = { .on_frame = connection_on_frame,
						.on_end = connection_on_end };
	struct connection *c = NEW(struct connection);
	c->on_deserted = on_deserted;
	c->channel = channel_start(take_fd, &ops, c);
	LIST_INSERT_HEAD(&connections, c, link);
}

void connection_close_all(void)
{
	while (!LIST_EMPTY(&connections))
		connection_close(LIST_FIRST(&connections));
}
