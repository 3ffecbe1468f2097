/* One init, in a sandbox or not, as the broker sees it. It runs one command. */
#pragma once

#include "broker/base/setup.h"
#include "proto/channel.h"

struct sandbox;

/* Each fires from the loop, never inside a call to this module. */
struct sandbox_ops {
	/* Optional. It has become ready for sandbox_run. */
	void (*on_ready)(void *data);
	/* After sandbox_run: BROKER_STARTED, to pass on. */
	void (*on_started)(void *data, struct frame *f);
	/* Once, and the owner must then close the sandbox. */
	void (*on_end)(void *data, const struct outcome *o);
};

/* Starts building what broker/linux/blueprint.h has drawn. A failure comes as on_end. */
struct sandbox *sandbox_start(const struct buf *blueprint, const char *session,
			      const struct sandbox_ops *ops, void *data);
/* Gives a spare its new owner. True if it is ready already, in which case no on_ready follows. */
bool sandbox_adopt(struct sandbox *s, const struct sandbox_ops *ops, void *data);
/* For a spare that has waited beside a running command: see share_refresh. */
void sandbox_refresh(struct sandbox *s);
/* Hands a ready sandbox its command. Returns the proxy's listener, which the caller owns, or -1. */
int sandbox_run(struct sandbox *s, const struct prepared_command *c);
/* A signal's number, or INIT_KILL. Only after sandbox_run. */
void sandbox_signal(struct sandbox *s, uint8_t number);
/* Ends whatever is left in it. No callback follows. */
void sandbox_close(struct sandbox *s);
