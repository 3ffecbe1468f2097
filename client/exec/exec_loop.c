/* The loop of `zuno exec`. It is a bare poll, since libuv would make the caller's descriptors
 * non-blocking, and takes longer to set up than a short command takes to run. */
#include "client/exec/exec_loop.h"

#include "proto/broker.h"
#include "proto/channel.h"

#include <fcntl.h>

/* How long an interrupted job waits for a reader that has stopped reading. */
enum { LINGER_MS = 500 };

/* What is polled: each output, then each one's reader, then the rest. */
enum {
	ON_READERS = FROM_COUNT,
	ON_DAEMON = 2 * FROM_COUNT,
	ON_SIGNALS,
	ON_INPUT,
	ON_KEYS,
	ON_COUNT
};

void job_init(struct job *j)
{
	*j = (struct job){ .daemon = -1, .signals = -1, .input = { .to = -1, .peek = -1 } };
	for (size_t i = 0; i < FROM_COUNT; i++)
		j->outputs[i].from = -1;
	terminal_open(&j->terminal);
}

void drop_job(struct job *j)
{
	drop_fd(&j->daemon);
	drop_fd(&j->signals);
	drop_question(&j->question);
	drop_input(&j->input);
	for (size_t i = 0; i < FROM_COUNT; i++)
		drop_output(&j->outputs[i]);
	drop_terminal(&j->terminal);
	drop_json(&j->exit);
}

static bool fail_lost(const struct job *j, struct err *e)
{
	return fail(e, ERR_IO, 0, "the daemon stopped: %s",
		    j->started ? "the command was ended, and may have done part of its work"
			       : "the command may not have run");
}

bool job_send(struct job *j, enum exec_frame type, json_object *take_payload, struct err *e)
{
	AUTO(json) json_object *payload = take_payload;
	struct frame f = { .type = type };
	f.data = json_text(payload, &f.size);
	if (f.size > FRAME_SIZE_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "the command and its environment are over %d MiB",
			    FRAME_SIZE_MAX >> 20);
	/* A daemon that has gone is noticed on reading, after whatever it said last. */
	return frame_send(j->daemon, &f) || errno == EPIPE || fail_lost(j, e);
}

bool job_receive(struct job *j, struct frame *f, json_object **payload, struct err *e)
{
	AUTO(buf) struct buf storage = { 0 };
	if (!frame_receive(j->daemon, f, &storage))
		return fail_lost(j, e);
	return json_parse(TAKE(f->data, NULL), f->size, payload, e);
}

static void start_stream(struct job *j, enum stream stream, int take_fd)
{
	struct output *shown = &j->outputs[FROM_PTY];
	if (stream == STREAM_IN) {
		input_start(&j->input, take_fd);
	} else if (stream == STREAM_OUT) {
		output_start(&j->outputs[FROM_STDOUT], take_fd, STDOUT_FILENO);
	} else if (stream == STREAM_ERR) {
		output_start(&j->outputs[FROM_STDERR], take_fd, STDERR_FILENO);
	} else {
		j->terminal.pty = fcntl(take_fd, F_DUPFD_CLOEXEC, 0);
		output_start(shown, take_fd, j->terminal.fd);
		shown->filter = terminal_filter;
		shown->data = &j->terminal;
	}
}

static void start_streams(struct job *j, struct frame *f, int64_t streams)
{
	j->started = true;
	size_t next = 0;
	for (enum stream stream = 0; stream < STREAM_COUNT && next < f->fd_count; stream++) {
		if (!(streams >> stream & 1))
			continue;
		start_stream(j, stream, TAKE(f->fds[next], -1));
		next++;
	}
}

static bool answer(struct job *j, json_object *request, const char *reply, struct err *e)
{
	json_object *payload = json_strings("id", json_str(request, "id"), "reply", reply);
	drop_question(&j->question);
	return job_send(j, EXEC_REPLY, payload, e);
}

static bool on_frame(struct job *j, struct frame *f, json_object *payload, struct err *e)
{
	switch (f->type) {
	case EXEC_ASK:
		if (j->automatic && !json_flag(payload, "humanOnly"))
			return answer(j, payload, "once", e);
		drop_question(&j->question);
		if (!job_begin_message(j, j->terminal.fd))
			break;
		question_open(&j->question, j->terminal.fd, payload);
		job_end_message(j);
		break;
	case EXEC_SETTLED:
		if (j->question.request)
			job_say(j, "answered from another client");
		drop_question(&j->question);
		break;
	case EXEC_STARTED:
		start_streams(j, f, json_int(payload, "streams", 0));
		break;
	case EXEC_NOTE:
		terminal_restore(&j->terminal);
		job_say(j, json_str(payload, "message") ?: "");
		break;
	case EXEC_EXITED:
		drop_question(&j->question);
		j->exit = json_object_get(payload);
		break;
	}
	return true;
}

static bool on_daemon(struct job *j, struct err *e)
{
	struct frame f = { 0 };
	AUTO(json) json_object *payload = NULL;
	bool good = job_receive(j, &f, &payload, e) && on_frame(j, &f, payload, e);
	frame_close_fds(&f);
	return good;
}

static bool on_keys(struct job *j, struct err *e)
{
	if (!j->question.request)
		return job_on_key(j, terminal_move(&j->terminal), e);
	const char *reply = question_read(&j->question);
	return !reply || answer(j, j->question.request, reply, e);
}

static void choose_waits(const struct job *j, struct pollfd *waits)
{
	const struct pollfd nothing = { .fd = -1 };
	for (size_t i = 0; i < FROM_COUNT; i++) {
		waits[i] = output_wants(&j->outputs[i]);
		waits[ON_READERS + i] = output_reader(&j->outputs[i]);
	}
	waits[ON_SIGNALS] = (struct pollfd){ .fd = j->signals, .events = POLLIN };
	waits[ON_DAEMON] = j->exit ? nothing : (struct pollfd){ .fd = j->daemon, .events = POLLIN };
	waits[ON_INPUT] = j->exit ? nothing : input_wants(&j->input);
	waits[ON_KEYS] = j->exit ? nothing : terminal_wants(&j->terminal);
	if (j->question.request)
		waits[ON_KEYS] = (struct pollfd){ .fd = j->terminal.fd, .events = POLLIN };
}

static bool serve(struct job *j, const struct pollfd *waits, struct err *e)
{
	for (size_t i = 0; i < FROM_COUNT; i++)
		if (waits[ON_READERS + i].revents)
			output_end(&j->outputs[i]);
		else if (waits[i].revents)
			output_move(&j->outputs[i], j->exit);
	if (waits[ON_INPUT].revents)
		input_move(&j->input);
	return (!waits[ON_KEYS].revents || on_keys(j, e)) &&
	       (!waits[ON_DAEMON].revents || on_daemon(j, e)) &&
	       (!waits[ON_SIGNALS].revents || job_on_signal(j, e));
}

/* After the exit: moves what is left. False if a reader is not ready for it. */
static bool drain(struct job *j)
{
	bool drained = true;
	for (struct output *o = j->outputs; o < j->outputs + FROM_COUNT; o++) {
		while (o->from >= 0 && !o->stalled)
			output_move(o, true);
		drained &= o->from < 0;
	}
	return drained;
}

bool job_run(struct job *j, struct err *e)
{
	while (!j->exit || !drain(j)) {
		int timeout_ms = terminal_adjust(&j->terminal);
		bool leaving = j->exit && (j->interrupted_at || j->told_to_end);
		if (!job_check_deadline(j, &timeout_ms, e))
			return false;
		struct pollfd waits[ON_COUNT];
		choose_waits(j, waits);
		int ready = poll(waits, ON_COUNT, leaving ? LINGER_MS : timeout_ms);
		if (ready == 0 && leaving)
			break;
		if (ready > 0 && !serve(j, waits, e))
			return false;
	}
	terminal_restore(&j->terminal);
	job_release_signals(j);
	return true;
}
