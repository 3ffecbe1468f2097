/* What one agent may do in one session right now: both gates, resolved together. */
#pragma once

#include "daemon/authority/contract.h"
#include "daemon/permission/gate.h"
#include "daemon/sandbox/policy.h"

/* Shared, and not changed once made. */
struct authority {
	unsigned refs;
	struct invocation *invocation;
	struct config *config;
	const struct contract *contract;
	struct gate gate;
	struct resolution resolution; /* if refused, file tools still work, but no command runs */
	struct resolved_policy policy;
	struct authority *parent; /* NULL but for a subagent */

	/* The rest is for daemon/authority alone. */
	struct gate trusted_gate;
	const struct ruleset *rules;
	struct sandbox_request request;
	struct probe probe; /* what the resolution rests on; blank if that was remembered */
};

/* What authorities need of the broker, whose link lies above them. As in broker_link.h. */
struct authority_backend {
	void (*probe)(const struct sandbox_policy *p,
		      void (*done)(void *data, const struct probe *p), void *data);
	void (*prepare)(const struct sandbox_policy *p);
};

/* Before the first load that asks for confinement. `b` must last. */
void authority_use_backend(const struct authority_backend *b);

struct authority_request {
	struct invocation *invocation;
	const char *session, *agent;
	struct authority *parent; /* for a subagent, which gets no more than this */
	/* For diagnosis only: probe afresh, and ask for this mode or network if not NULL. */
	bool diagnose;
	const char *mode, *network;
};

/* Fires once, with an authority that the callee owns, or with NULL and the reason. */
typedef void authority_cb(void *data, struct authority *take_a, const struct err *e);

/* Runs for every call, since files change. It reads the disk in the workspace's lane (lane.h), and
 * never calls back before it returns. */
void authority_load(const struct authority_request *r, authority_cb *done, void *data);
struct authority *authority_ref(struct authority *a);
void drop_authority(struct authority **a);
/* The agent, this one or its parent, whose contract does not name the tool; NULL if all do. */
const char *authority_withholder(const struct authority *a, const char *tool);
/* Has the broker build a sandbox for the next command, where one will be needed. */
void authority_warm(const struct authority *a);
/* Has the next load probe again, because a command could not be set up. */
void authority_doubt_backend(void);
