/* What the broker and an init say to each other.
 *
 * An init is this program run as `zuno-broker init`. It is the first process of a sandbox, or
 * natively a subreaper. It gets ready, runs one command, and ends with it. */
#pragma once

#include "broker/base/plan.h"
#include "proto/broker.h"

/* An init's descriptors. */
enum {
	INIT_CHANNEL_FD = 3, /* frames */
	INIT_CONTROL_FD,     /* a byte for each signal; INIT_KILL or a hang-up ends the tree */
	INIT_PROGRAM_FD,     /* this program, which the sandbox need not show */
	INIT_FDS,
};

enum { INIT_KILL = 0 };

/* The init reads INIT_SETUP and answers INIT_READY, with the proxy's listener if there is one.
 * BROKER_RUN, BROKER_STARTED and BROKER_EXITED follow, as between daemon and broker. */
enum { INIT_SETUP = 100, INIT_READY };

/* How the host's Unix sockets are kept out of reach. */
enum socket_isolation {
	SOCKETS_PAIRS_ONLY, /* there are no sockets but connected pairs */
	SOCKETS_SUPERVISED, /* the init makes every connection on the command's behalf */
	SOCKETS_LANDLOCK,
};

/* Which network namespace a sandbox is in. */
enum network {
	NETWORK_NONE,
	NETWORK_OWN_LOOPBACK, /* there for the sake of the proxy */
	NETWORK_SESSION_LOOPBACK,
	NETWORK_HOST,
};

/* Whether the sandbox has a network namespace to itself. */
static inline bool network_is_private(enum network r)
{
	return r == NETWORK_NONE || r == NETWORK_OWN_LOOPBACK;
}

struct setup {
	bool confined; /* if not, nothing below counts */
	enum network network;
	bool proxy;
	enum socket_isolation isolation;
	uint64_t max_processes, max_tmp_bytes, max_memory_bytes;
	struct plan plan;
	struct buf filter; /* a BPF program */
};

void setup_encode(const struct setup *s, struct buf *out);
bool setup_decode(const char *data, size_t size, struct setup *out);
void drop_setup(struct setup *s);
