/* A command of `zuno exec`, from the daemon's first answer to the last byte of its output. */
#pragma once

#include "client/exec/input.h"
#include "client/exec/output.h"
#include "client/exec/question.h"
#include "client/exec/terminal.h"
#include "proto/channel.h"
#include "proto/exec.h"

#include <signal.h>

enum { FROM_STDOUT, FROM_STDERR, FROM_PTY, FROM_COUNT };

struct exec_loop {
	int daemon, signals;
	sigset_t inherited_mask, message_mask;
	bool automatic; /* --auto */
	struct terminal terminal;
	struct question question;
	struct input input;
	struct output outputs[FROM_COUNT];
	bool started;
	bool told_to_end;  /* by a signal, which went on to the command */
	json_object *exit; /* the EXEC_EXITED frame, once it came */
	/* On the monotonic clock, in milliseconds; 0 for never. */
	uint64_t interrupted_at, kill_at;
};

void exec_loop_init(struct exec_loop *x);
bool exec_send(struct exec_loop *x, enum exec_frame type, json_object *take_payload, struct err *e);
/* Blocks until the next frame is whole. The caller owns *payload, and f's descriptors. */
bool exec_receive(struct exec_loop *x, struct frame *f, json_object **payload, struct err *e);
/* After EXEC_REQUEST: carries streams, keys and signals, until x->exit is set and all is shown. */
bool exec_loop_run(struct exec_loop *x, struct err *e);
void drop_exec_loop(struct exec_loop *x);

/* In signals.c. */
/* From here on, signals are read from x->signals. */
bool exec_catch_signals(struct exec_loop *x, struct err *e);
/* Lets them end us again, for the last steps, which may block. */
void exec_release_signals(struct exec_loop *x);
/* Comes before a message for fd, which may block. If fd is full, the signals that ask for an end
 * kill us until exec_end_message, and the daemon then ends the command. False, with nothing to
 * write or to end, if one of them has come already. */
bool exec_begin_message(struct exec_loop *x, int fd);
void exec_end_message(struct exec_loop *x);
/* `say`, in between those two. */
void exec_say(struct exec_loop *x, const char *message);
bool exec_on_signal(struct exec_loop *x, struct err *e);
bool exec_on_key(struct exec_loop *x, enum terminal_key key, struct err *e);
/* Ends a command that has outstayed its interruption. Lowers *timeout_ms to the next such time. */
bool exec_check_deadline(struct exec_loop *x, int *timeout_ms, struct err *e);
