/* A connected daemon, and its requests. */
#include "broker/connection.h"

#include "broker/execution.h"
#include "broker/linux/probe.h"
#include "broker/spares.h"
#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/wire.h"

#include <signal.h>
#include <sys/queue.h>

enum { REQUESTS_MAX = 1024 };

/* A command that is under way: the connection's own, or the trial of a probe. */
struct request {
	LIST_ENTRY(request) link;
	struct connection *connection;
	uint32_t id;
	struct execution *execution;
	struct probe probe;
	bool network;
};

struct connection {
	LIST_ENTRY(connection) link;
	struct channel *channel;
	const struct ceiling *ceiling;
	LIST_HEAD(, request) requests;
	size_t request_count;
	void (*on_deserted)(void);
};

static LIST_HEAD(, connection) connections;

static struct request *request_find(struct connection *p, uint32_t id)
{
	struct request *r;
	LIST_FOREACH (r, &p->requests, link)
		if (r->id == id)
			break;
	return r;
}

static struct request *request_new(struct connection *p, uint32_t id)
{
	struct request *r = NEW(struct request);
	r->connection = p;
	r->id = id;
	LIST_INSERT_HEAD(&p->requests, r, link);
	p->request_count++;
	return r;
}

static void request_free(struct request *r)
{
	LIST_REMOVE(r, link);
	r->connection->request_count--;
	if (r->execution)
		execution_close(r->execution);
	drop_probe(&r->probe);
	free(r);
}

static void answer(struct request *r, enum broker_frame type, const struct buf *payload)
{
	channel_send(r->connection->channel, &(struct frame){ .type = type,
							      .id = r->id,
							      .data = payload->data,
							      .size = payload->size });
	request_free(r);
}

static void answer_probe(struct request *r)
{
	AUTO(buf) struct buf payload = { 0 };
	probe_encode(&r->probe, &payload);
	answer(r, BROKER_PROBED, &payload);
}

static void trial_on_frame(UNUSED void *data, struct frame *f)
{
	frame_close_fds(f);
}

static void trial_on_end(void *data, const struct outcome *o)
{
	struct request *r = data;
	probe_conclude(&r->probe, r->network, o);
	answer_probe(r);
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
	answer(data, BROKER_EXITED, &payload);
}

static bool handle_probe(struct connection *p, const struct frame *f, UNUSED struct err *problem)
{
	static const struct execution_ops ops = { trial_on_frame, trial_on_end };
	struct request *r = request_new(p, f->id);
	AUTO(command) struct prepared_command trial = { 0 };
	struct err e;
	if (!probe_begin(f->data, f->size, p->ceiling, &r->probe, &trial)) {
		answer_probe(r);
		return true;
	}
	r->network = trial.policy.network;
	if (!(r->execution = execution_start(&trial, false, &ops, r, &e)))
		trial_on_end(r, &(struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = e.msg });
	return true;
}

static bool handle_prepare(struct connection *p, const struct frame *f, UNUSED struct err *problem)
{
	AUTO(policy) struct sandbox_policy policy = { 0 };
	struct err ignored;
	if (policy_decode(f->data, f->size, &policy, &ignored) &&
	    ceiling_admits(p->ceiling, &policy, false, &ignored) &&
	    (!policy.tmp || file_make_dirs(policy.tmp, 0700, &ignored)))
		spares_wish(&policy, false, SPARE_AFTER_END_MS);
	return true;
}

/* The frame itself was sound, so a command that is not costs only that command. */
static bool handle_run(struct connection *p, const struct frame *f, UNUSED struct err *problem)
{
	static const struct execution_ops ops = { command_on_frame, command_on_end };
	struct request *r = request_new(p, f->id);
	AUTO(command) struct prepared_command c = { 0 };
	struct err e;
	if (p->request_count > REQUESTS_MAX)
		err_set(&e, ERR_TOO_LARGE, 0, "%d commands are running already; end some of them",
			REQUESTS_MAX);
	else if (command_decode(f->data, f->size, &c, &e) &&
		 ceiling_admits(p->ceiling, &c.policy, c.native, &e))
		r->execution = execution_start(&c, true, &ops, r, &e);
	if (!r->execution) {
		log_line(LOG_WARNING, "refused a command: %s", e.msg);
		command_on_end(r, &(struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = e.msg });
	}
	return true;
}

/* Here and below, an unknown id is a command that has just ended. */
static bool handle_signal(struct connection *p, const struct frame *f, struct err *problem)
{
	struct wire w = { .at = f->data, .left = f->size };
	uint32_t number = wire_get_u32(&w);
	if (!wire_done(&w))
		return fail(problem, ERR_INVALID, 0, "a signal frame is malformed");
	struct request *r = request_find(p, f->id);
	if (r && number > 0 && number < NSIG)
		execution_signal(r->execution, number);
	return true;
}

static bool handle_kill(struct connection *p, const struct frame *f, UNUSED struct err *problem)
{
	struct request *r = request_find(p, f->id);
	if (r)
		execution_kill(r->execution);
	return true;
}

static bool handle_release(struct connection *p, const struct frame *f, struct err *problem)
{
	struct wire w = { .at = f->data, .left = f->size };
	AUTO(mem) char *session = wire_get_str(&w);
	if (!session || !wire_done(&w))
		return fail(problem, ERR_INVALID, 0, "a release frame is malformed");
	spares_release(session);
	channel_send(p->channel, &(struct frame){ .type = BROKER_RELEASED, .id = f->id });
	return true;
}

/* A handler that fails ends the connection. */
static const struct handler {
	bool (*handle)(struct connection *p, const struct frame *f, struct err *problem);
	bool needs_new_id;
} handlers[] = {
	[BROKER_PROBE] = { handle_probe, true }, [BROKER_PREPARE] = { handle_prepare, false },
	[BROKER_RUN] = { handle_run, true },	 [BROKER_SIGNAL] = { handle_signal, false },
	[BROKER_KILL] = { handle_kill, false },	 [BROKER_RELEASE] = { handle_release, false },
};

static bool dispatch(struct connection *p, const struct frame *f, struct err *problem)
{
	const struct handler *h = f->type < COUNT(handlers) ? &handlers[f->type] : NULL;
	if (!h || !h->handle)
		return fail(problem, ERR_INVALID, 0, "a frame is of the unknown type %u", f->type);
	if (f->fd_count)
		return fail(problem, ERR_INVALID, 0, "a frame carries descriptors");
	if (h->needs_new_id && request_find(p, f->id))
		return fail(problem, ERR_INVALID, 0, "the request id %u is in use", f->id);
	return h->handle(p, f, problem);
}

static void connection_close(struct connection *p)
{
	while (!LIST_EMPTY(&p->requests))
		request_free(LIST_FIRST(&p->requests));
	channel_close(p->channel);
	LIST_REMOVE(p, link);
	free(p);
	if (LIST_EMPTY(&connections))
		spares_release(NULL);
}

static void connection_on_end(void *data, const char *problem)
{
	struct connection *p = data;
	void (*on_deserted)(void) = p->on_deserted;
	if (problem)
		log_line(LOG_WARNING, "closed a connection: %s", problem);
	connection_close(p);
	if (LIST_EMPTY(&connections))
		on_deserted();
}

static void connection_on_frame(void *data, struct frame *f)
{
	struct err problem;
	if (!dispatch(data, f, &problem))
		connection_on_end(data, problem.msg);
}

void connection_start(int take_fd, const struct ceiling *ceiling, void (*on_deserted)(void))
{
	static const struct channel_ops ops = { .on_frame = connection_on_frame,
						.on_end = connection_on_end };
	struct connection *p = NEW(struct connection);
	p->ceiling = ceiling;
	p->on_deserted = on_deserted;
	p->channel = channel_start(take_fd, &ops, p);
	LIST_INSERT_HEAD(&connections, p, link);
}

void connection_close_all(void)
{
	while (!LIST_EMPTY(&connections))
		connection_close(LIST_FIRST(&connections));
}
