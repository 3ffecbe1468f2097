/* The daemon's end of its connection to zuno-broker. */
#pragma once

#include "proto/broker.h"

/* If the broker goes away, on_lost fires, which may connect another. Then every request that the
 * old one left open is answered as lost. */
void broker_connect(int take_fd, void (*on_lost)(void));
/* Hangs up, on which the broker ends every command and leaves. No callback follows. */
void broker_disconnect(void);

/* Runs /usr/bin/true under the policy. `done` fires once, never before this returns. */
void broker_probe(const struct sandbox_policy *p, void (*done)(void *data, const struct probe *p),
		  void *data);
void broker_prepare(const struct sandbox_policy *p);

struct process;

struct process_ops {
	/* At most once. The callee owns the descriptors; an absent stream is -1. */
	void (*on_started)(void *data, int take_fds[STREAM_COUNT]);
	void (*on_note)(void *data, const char *note);
	/* Exactly once, and last. The process must not be used after it. */
	void (*on_exit)(void *data, const struct outcome *o);
};

/* A command that is not sent until process_start. NULL if it is too large or the broker gone. The
 * caller frees it with process_free, after on_exit or if it never started. */
struct process *process_new(const struct prepared_command *c, const struct process_ops *ops,
			    void *data, struct err *e);
/* No callback fires before this returns. If it was killed meanwhile, or the broker has gone, this
 * fills *why_not with borrowed values and returns false, and then none ever fires. */
bool process_start(struct process *p, struct outcome *why_not);
/* Before the start, the last signal is kept for then. */
void process_signal(struct process *p, int signal);
/* Ends the whole tree; on_exit follows. */
void process_kill(struct process *p);
void process_free(struct process *p);

/* Until `done` fires, a build may still be making the session's /tmp. False if there is no broker,
 * and then no callback fires. */
bool broker_release(const char *session, void (*done)(void *data), void *data);
