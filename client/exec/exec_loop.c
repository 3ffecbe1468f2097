/* The loop of `zuno exec`. It is a bare poll, since libuv would make the caller's descriptors
 * non-blocking, and takes longer to set up than a short command takes to run. */
#include "client/exec/exec_loop.h"

#include "proto/broker.h"
#include "proto/channel.h"

#include <fcntl.h>

/* How long an interrupted run waits for a reader that has stopped reading. */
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

void exec_loop_init(struct exec_loop *x)
{
	*x = (struct exec_loop){ .daemon = -1, .signals = -1, .input = { .to = -1, .peek = -1 } };
	for (size_t i = 0; i < FROM_COUNT; i++)
		x->outputs[i].from = -1;
	terminal_open(&x->terminal);
}

void drop_exec_loop(struct exec_loop *x)
{
	drop_fd(&x->daemon);
	drop_fd(&x->signals);
	drop_question(&x->question);
	drop_input(&x->input);
	for (size_t i = 0; i < FROM_COUNT; i++)
		drop_output(&x->outputs[i]);
	drop_terminal(&x->terminal);
	drop_json(&x->exit);
}

static bool fail_lost(const struct exec_loop *x, struct err *e)
{
	return fail(e, ERR_IO, 0, "the daemon stopped: %s",
		    x->started ? "the command was ended, and may have done part of its work"
			       : "the command may not have run");
}

bool exec_send(struct exec_loop *x, enum exec_frame type, json_object *take_payload, struct err *e)
{
	AUTO(json) json_object *payload = take_payload;
	struct frame f = { .type = type };
	f.data = json_text(payload, &f.size);
	if (f.size > FRAME_SIZE_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "the command and its environment are over %d MiB",
			    FRAME_SIZE_MAX >> 20);
	/* A daemon that has gone is noticed on reading, after whatever it said last. */
	return frame_send(x->daemon, &f) || errno == EPIPE || fail_lost(x, e);
}

bool exec_receive(struct exec_loop *x, struct frame *f, json_object **payload, struct err *e)
{
	AUTO(buf) struct buf storage = { 0 };
	if (!frame_receive(x->daemon, f, &storage))
		return fail_lost(x, e);
	return json_parse(TAKE(f->data, NULL), f->size, payload, e);
}

static void start_stream(struct exec_loop *x, enum stream stream, int take_fd)
{
	struct output *shown = &x->outputs[FROM_PTY];
	if (stream == STREAM_IN) {
		input_start(&x->input, take_fd);
	} else if (stream == STREAM_OUT) {
		output_start(&x->outputs[FROM_STDOUT], take_fd, STDOUT_FILENO);
	} else if (stream == STREAM_ERR) {
		output_start(&x->outputs[FROM_STDERR], take_fd, STDERR_FILENO);
	} else {
		x->terminal.pty = fcntl(take_fd, F_DUPFD_CLOEXEC, 0);
		output_start(shown, take_fd, x->terminal.fd);
		shown->filter = terminal_filter;
		shown->data = &x->terminal;
	}
}

static void start_streams(struct exec_loop *x, struct frame *f, int64_t streams)
{
	x->started = true;
	size_t next = 0;
	for (enum stream stream = 0; stream < STREAM_COUNT && next < f->fd_count; stream++) {
		if (!(streams >> stream & 1))
			continue;
		start_stream(x, stream, TAKE(f->fds[next], -1));
		next++;
	}
}

static bool answer(struct exec_loop *x, json_object *request, const char *reply, struct err *e)
{
	json_object *payload = json_strings("id", json_str(request, "id"), "reply", reply);
	drop_question(&x->question);
	return exec_send(x, EXEC_REPLY, payload, e);
}

static bool on_frame(struct exec_loop *x, struct frame *f, json_object *payload, struct err *e)
{
	switch (f->type) {
	case EXEC_ASK:
		if (x->automatic && !json_flag(payload, "humanOnly"))
			return answer(x, payload, "once", e);
		drop_question(&x->question);
		if (!exec_begin_message(x, x->terminal.fd))
			break;
		question_open(&x->question, x->terminal.fd, payload);
		exec_end_message(x);
		break;
	case EXEC_SETTLED:
		if (x->question.request)
			exec_say(x, "answered from another client");
		drop_question(&x->question);
		break;
	case EXEC_STARTED:
		start_streams(x, f, json_int(payload, "streams", 0));
		break;
	case EXEC_NOTE:
		terminal_restore(&x->terminal);
		exec_say(x, json_str(payload, "message") ?: "");
		break;
	case EXEC_EXITED:
		drop_question(&x->question);
		x->exit = json_object_get(payload);
		break;
	}
	return true;
}

static bool on_daemon(struct exec_loop *x, struct err *e)
{
	struct frame f = { 0 };
	AUTO(json) json_object *payload = NULL;
	bool good = exec_receive(x, &f, &payload, e) && on_frame(x, &f, payload, e);
	frame_close_fds(&f);
	return good;
}

static bool on_keys(struct exec_loop *x, struct err *e)
{
	if (!x->question.request)
		return exec_on_key(x, terminal_move(&x->terminal), e);
	const char *reply = question_read(&x->question);
	return !reply || answer(x, x->question.request, reply, e);
}

static void choose_waits(const struct exec_loop *x, struct pollfd *waits)
{
	const struct pollfd nothing = { .fd = -1 };
	for (size_t i = 0; i < FROM_COUNT; i++) {
		waits[i] = output_wants(&x->outputs[i]);
		waits[ON_READERS + i] = output_reader(&x->outputs[i]);
	}
	waits[ON_SIGNALS] = (struct pollfd){ .fd = x->signals, .events = POLLIN };
	waits[ON_DAEMON] = x->exit ? nothing : (struct pollfd){ .fd = x->daemon, .events = POLLIN };
	waits[ON_INPUT] = x->exit ? nothing : input_wants(&x->input);
	waits[ON_KEYS] = x->exit ? nothing : terminal_wants(&x->terminal);
	if (x->question.request)
		waits[ON_KEYS] = (struct pollfd){ .fd = x->terminal.fd, .events = POLLIN };
}

static bool serve(struct exec_loop *x, const struct pollfd *waits, struct err *e)
{
	for (size_t i = 0; i < FROM_COUNT; i++)
		if (waits[ON_READERS + i].revents)
			output_end(&x->outputs[i]);
		else if (waits[i].revents)
			output_move(&x->outputs[i], x->exit);
	if (waits[ON_INPUT].revents)
		input_move(&x->input);
	return (!waits[ON_KEYS].revents || on_keys(x, e)) &&
	       (!waits[ON_DAEMON].revents || on_daemon(x, e)) &&
	       (!waits[ON_SIGNALS].revents || exec_on_signal(x, e));
}

/* After the exit: moves what is left. False if a reader is not ready for it. */
static bool drain(struct exec_loop *x)
{
	bool drained = true;
	for (struct output *o = x->outputs; o < x->outputs + FROM_COUNT; o++) {
		while (o->from >= 0 && !o->stalled)
			output_move(o, true);
		drained &= o->from < 0;
	}
	return drained;
}

bool exec_loop_run(struct exec_loop *x, struct err *e)
{
	while (!x->exit || !drain(x)) {
		int timeout_ms = terminal_adjust(&x->terminal);
		bool leaving = x->exit && (x->interrupted_at || x->told_to_end);
		if (!exec_check_deadline(x, &timeout_ms, e))
			return false;
		struct pollfd waits[ON_COUNT];
		choose_waits(x, waits);
		int ready = poll(waits, ON_COUNT, leaving ? LINGER_MS : timeout_ms);
		if (ready == 0 && leaving)
			break;
		if (ready > 0 && !serve(x, waits, e))
			return false;
	}
	terminal_restore(&x->terminal);
	exec_release_signals(x);
	return true;
}
