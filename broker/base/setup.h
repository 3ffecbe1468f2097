/* What the broker and a stage say to each other.
 *
 * A stage is this program run as `zuno-broker stage`, or a child of `zuno-broker copier` in a
 * template. It is the first process of a sandbox, or natively a subreaper. It gets ready, runs one
 * command, and ends with it. */
#pragma once

#include "broker/base/plan.h"
#include "proto/broker.h"

/* A stage's descriptors. */
enum {
	STAGE_CHANNEL_FD = 3, /* frames */
	STAGE_CONTROL_FD,     /* a byte for each signal; STAGE_KILL or a hang-up ends the tree */
	STAGE_PROGRAM_FD,     /* this program, which the sandbox need not show */
	STAGE_FDS,
};

enum { STAGE_KILL = 0 };

/* The stage reads STAGE_SETUP and answers STAGE_READY, with the proxy's listener if there is one.
 * BROKER_RUN, BROKER_STARTED and BROKER_EXITED follow, as between daemon and broker.
 *
 * A copier reads STAGE_SETUP, then any number of STAGE_COPY, each with a stage's standard error,
 * channel and control. That stage reads no setup, and begins with STAGE_BORN and its pidfd. */
enum { STAGE_SETUP = 100, STAGE_READY, STAGE_COPY, STAGE_BORN };

/* How the host's Unix sockets are kept out of reach. */
enum fence {
	FENCE_PAIRS_ONLY, /* there are no sockets but connected pairs */
	FENCE_SUPERVISED, /* the stage makes every connection on the command's behalf */
	FENCE_LANDLOCK,
};

enum reach {
	REACH_NOTHING,
	REACH_OWN_LOOPBACK, /* there for the sake of the proxy */
	REACH_SESSION_LOOPBACK,
	REACH_HOST,
};

/* Whether the sandbox has a network namespace to itself. */
static inline bool reach_is_private(enum reach r)
{
	return r == REACH_NOTHING || r == REACH_OWN_LOOPBACK;
}

struct setup {
	bool confined; /* if not, nothing below counts */
	enum reach reach;
	bool proxy;
	enum fence fence;
	uint64_t max_processes, max_tmp_bytes, max_memory_bytes;
	uint64_t cache_store; /* its inode, so that no sandbox built on a deleted store is used */
	struct plan plan;
	struct buf filter; /* a BPF program */
};

void setup_encode(const struct setup *s, struct buf *out);
bool setup_decode(const char *data, size_t size, struct setup *out);
void drop_setup(struct setup *s);
