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

struct job {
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

void job_init(struct job *j);
bool job_send(struct job *j, enum exec_frame type, json_object *take_payload, struct err *e);
/* Blocks until the next frame is whole. The caller owns *payload, and f's descriptors. */
bool job_receive(struct job *j, struct frame *f, json_object **payload, struct err *e);
/* After EXEC_REQUEST: carries streams, keys and signals, until j->exit is set and all is shown. */
bool job_run(struct job *j, struct err *e);
void drop_job(struct job *j);

/* In signals.c. */
/* From here on, signals are read from j->signals. */
bool job_catch_signals(struct job *j, struct err *e);
/* Lets them end us again, for the last steps, which may block. */
void job_release_signals(struct job *j);
/* Comes before a message for fd, which may block. If fd is full, the signals that ask for an end
 * kill us until job_end_message, and the daemon then ends the command. False, with nothing to
 * write or to end, if one of them has come already. */
bool job_begin_message(struct job *j, int fd);
void job_end_message(struct job *j);
/* `say`, in between those two. */
void job_say(struct job *j, const char *message);
bool job_on_signal(struct job *j, struct err *e);
bool job_on_key(struct job *j, enum terminal_key key, struct err *e);
/* Ends a command that has outstayed its interruption. Lowers *timeout_ms to the next such time. */
bool job_check_deadline(struct job *j, int *timeout_ms, struct err *e);
