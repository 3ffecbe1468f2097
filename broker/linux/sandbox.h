/* One init, in a sandbox or not, as the broker sees it. It runs one command. */
#pragma once

#include "broker/base/setup.h"
#include "proto/channel.h"

/* All that decides what a sandbox is like. */
struct blueprint {
	struct setup setup;
	const char *session; /* borrowed from the policy */
	bool trial;	     /* it will run only the probe's program */
	bool direct;	     /* bubblewrap is to build it, rather than a template for it */
	struct buf bytes;    /* the setup, encoded; equal bytes give equal sandboxes */
};

/* Looks at the disk. *out is to be dropped whether or not this succeeds. */
bool blueprint_draw(const struct sandbox_policy *p, bool native, struct blueprint *out,
		    struct err *e);
/* Does, while the daemon is still starting, what only the first drawing would have to do. */
void blueprint_warm(void);
void drop_blueprint(struct blueprint *b);

struct sandbox;

struct sandbox_ops {
	/* The command has been handed over. take_listener is the proxy's, or -1. */
	void (*on_begun)(void *data, int take_listener);
	/* BROKER_STARTED, to pass on. */
	void (*on_started)(void *data, struct frame *f);
	/* Once, and the owner must then close the sandbox. For a spare it is the only callback. */
	void (*on_end)(void *data, const struct outcome *o);
};

/* Starts building. No callback fires before this returns. */
struct sandbox *sandbox_start(const struct blueprint *b, const struct sandbox_ops *ops, void *data,
			      struct err *e);
/* Whether it still waits for a template that has been given up. */
bool sandbox_may_stall(const struct sandbox *s);
/* For a spare that has waited beside a running command: see share_refresh. */
void sandbox_refresh(const struct sandbox *s);
/* Gives it a new owner and its command, a PreparedCommand that must last until on_begun. That
 * fires as soon as the sandbox is ready, which may be before this returns. */
void sandbox_run(struct sandbox *s, const struct buf *command, const struct sandbox_ops *ops,
		 void *data);
/* A signal's number, or INIT_KILL. Only after on_begun. */
void sandbox_signal(struct sandbox *s, uint8_t number);
/* Ends whatever is left in it. No callback follows. */
void sandbox_close(struct sandbox *s);
