/* The daemon's end of its connection to zuno-broker. */
#include "daemon/process/broker_link.h"

#include "common/defer.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/channel.h"
#include "proto/wire.h"

#include <assert.h>
#include <sys/queue.h>

#define GONE "zuno-broker has ended; the next call starts a new one"

/* A request that awaits its last answer: a command, a probe or a release. */
struct process {
	LIST_ENTRY(process) link;
	uint32_t id;
	/* Of a command that has not been sent yet. */
	struct buf unsent;
	int early_signal;
	bool killed;
	bool starved; /* its streams could not be received, so it is being killed */
	/* One of these three is set. */
	const struct process_ops *ops;
	void (*probed)(void *data, const struct probe *p);
	void (*released)(void *data);
	void *data;
};

static struct channel *channel;
static void (*lost)(void);
static LIST_HEAD(, process) open_requests;
static uint32_t last_id;

static void send_frame(enum broker_frame type, uint32_t id, const struct buf *payload)
{
	if (channel)
		channel_send(channel, &(struct frame){ .type = type,
						       .id = id,
						       .data = payload->data,
						       .size = payload->size });
}

static struct process *open_request(void *data)
{
	struct process *p = NEW(struct process);
	*p = (struct process){ .id = ++last_id, .data = data };
	LIST_INSERT_HEAD(&open_requests, p, link);
	return p;
}

static void answer(struct process *p, const struct outcome *outcome, const struct probe *probe)
{
	assert(p->probed || p->released || p->ops);
	LIST_REMOVE(p, link);
	AUTO(mem) struct process *own = p->ops ? NULL : p;
	if (p->probed)
		p->probed(p->data, probe);
	else if (p->released)
		p->released(p->data);
	else
		p->ops->on_exit(p->data, outcome);
}

/* Their callbacks may open new requests, which a new broker is to answer. */
static void answer_all_as_lost(UNUSED void *data)
{
	LIST_HEAD(, process) orphans = { 0 };
	for (struct process *p; (p = LIST_FIRST(&open_requests));) {
		LIST_REMOVE(p, link);
		LIST_INSERT_HEAD(&orphans, p, link);
	}
	while (!LIST_EMPTY(&orphans))
		answer(LIST_FIRST(&orphans),
		       &(struct outcome){ .kind = OUTCOME_LOST, .reason = GONE },
		       &(struct probe){ .status = PROBE_INTERNAL, .error = GONE });
}

static void link_on_end(UNUSED void *data, const char *problem)
{
	log_line(LOG_ERR, "lost zuno-broker: %s", problem ?: "it closed the connection");
	broker_disconnect();
	lost();
	answer_all_as_lost(NULL);
}

static bool take_streams(struct process *p, struct frame *f)
{
	struct wire w = { .at = f->data, .left = f->size };
	uint32_t streams = wire_get_u32(&w);
	if (!wire_done(&w) || streams >> STREAM_COUNT ||
	    (size_t)__builtin_popcount(streams) != f->fd_count)
		return false;
	int fds[STREAM_COUNT];
	for (size_t stream = 0, next = 0; stream < STREAM_COUNT; stream++)
		fds[stream] = streams & 1U << stream ? f->fds[next++] : -1;
	f->fd_count = 0;
	p->ops->on_started(p->data, fds);
	return true;
}

static bool take_note(struct process *p, const struct frame *f)
{
	AUTO(mem) char *note = wire_get_str(&(struct wire){ .at = f->data, .left = f->size });
	if (note)
		p->ops->on_note(p->data, note);
	return note;
}

static bool take_frame(struct process *p, struct frame *f)
{
	if ((p->probed != NULL) != (f->type == BROKER_PROBED) ||
	    (p->released != NULL) != (f->type == BROKER_RELEASED))
		return false;
	if (p->released) {
		answer(p, NULL, NULL);
		return true;
	}
	if (f->type == BROKER_STARTED)
		return take_streams(p, f);
	if (f->type == BROKER_NOTE)
		return take_note(p, f);
	AUTO(probe) struct probe probe = { 0 };
	AUTO(outcome) struct outcome outcome = { 0 };
	if (p->probed ? !probe_decode(f->data, f->size, &probe)
		      : f->type != BROKER_EXITED || !outcome_decode(f->data, f->size, &outcome))
		return false;
	if (p->starved) {
		drop_outcome(&outcome);
		outcome = (struct outcome){
			.kind = OUTCOME_LOST,
			.reason = xformat("zunod could not take the command's streams: %s",
					  strerror(EMFILE))
		};
	}
	answer(p, &outcome, &probe);
	return true;
}

static struct process *find(uint32_t id)
{
	struct process *p;
	LIST_FOREACH (p, &open_requests, link)
		if (p->id == id)
			break;
	return p;
}

static void link_on_starved(UNUSED void *data, const struct frame *f)
{
	struct process *p = find(f->id);
	if (p && !TAKE(p->starved, true))
		process_kill(p);
}

static void link_on_frame(UNUSED void *data, struct frame *f)
{
	struct process *p = find(f->id);
	if (!p || !take_frame(p, f))
		link_on_end(NULL, "it sent a frame that makes no sense");
}

void broker_connect(int take_fd, void (*on_lost)(void))
{
	static const struct channel_ops ops = { link_on_frame, link_on_end, link_on_starved };
	channel = channel_start(take_fd, &ops, NULL);
	lost = on_lost;
}

void broker_disconnect(void)
{
	if (channel)
		channel_close(TAKE(channel, NULL));
}

static void send_policy(enum broker_frame type, uint32_t id, const struct sandbox_policy *p)
{
	AUTO(buf) struct buf payload = { 0 };
	policy_encode(p, &payload);
	send_frame(type, id, &payload);
}

void broker_probe(const struct sandbox_policy *p, void (*done)(void *data, const struct probe *p),
		  void *data)
{
	struct process *request = open_request(data);
	request->probed = done;
	send_policy(BROKER_PROBE, request->id, p);
	if (!channel)
		defer(answer_all_as_lost, NULL);
}

void broker_prepare(const struct sandbox_policy *p)
{
	send_policy(BROKER_PREPARE, 0, p);
}

bool broker_release(const char *session, void (*done)(void *data), void *data)
{
	if (!channel)
		return false;
	struct process *p = open_request(data);
	p->released = done;
	AUTO(buf) struct buf payload = { 0 };
	wire_put_str(&payload, session);
	send_frame(BROKER_RELEASE, p->id, &payload);
	return true;
}

struct process *process_new(const struct prepared_command *c, const struct process_ops *ops,
			    void *data, struct err *e)
{
	AUTO(buf) struct buf payload = { 0 };
	command_encode(c, &payload);
	if (!channel) {
		err_set(e, ERR_SANDBOX, 0, GONE);
		return NULL;
	}
	if (payload.size > FRAME_SIZE_MAX) {
		err_set(e, ERR_TOO_LARGE, 0,
			"the command and its environment exceed %d MiB; put the data in a file",
			FRAME_SIZE_MAX >> 20);
		return NULL;
	}
	struct process *p = NEW(struct process);
	*p = (struct process){ .unsent = TAKE(payload, (struct buf){ 0 }),
			       .ops = ops,
			       .data = data };
	return p;
}

bool process_start(struct process *p, struct outcome *why_not)
{
	AUTO(buf) struct buf payload = TAKE(p->unsent, (struct buf){ 0 });
	if (p->killed || !channel) {
		*why_not = p->killed ? (struct outcome){ .kind = OUTCOME_KILLED }
				     : (struct outcome){ .kind = OUTCOME_NOT_RUN, .reason = GONE };
		return false;
	}
	p->id = ++last_id;
	LIST_INSERT_HEAD(&open_requests, p, link);
	send_frame(BROKER_RUN, p->id, &payload);
	if (p->early_signal)
		process_signal(p, p->early_signal);
	return true;
}

void process_signal(struct process *p, int signal)
{
	AUTO(buf) struct buf payload = { 0 };
	wire_put_u32(&payload, signal);
	if (p->id)
		send_frame(BROKER_SIGNAL, p->id, &payload);
	else
		p->early_signal = signal;
}

void process_kill(struct process *p)
{
	p->killed = true;
	if (p->id)
		send_frame(BROKER_KILL, p->id, &(struct buf){ 0 });
}

void process_free(struct process *p)
{
	drop_buf(&p->unsent);
	free(p);
}
