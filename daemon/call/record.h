/* What is stored of a call. Both belong inside a transaction. */
#pragma once

#include "daemon/call/tool.h"

struct call_record {
	int64_t row; /* 0 until it is first stored */
	int64_t began;
	char *name, *agent, *origin;
};

/* The call, the decision so far and who made it, and the authority. `approvals` may be NULL. */
void record_decision(struct call_record *r, const struct call *c, const char *decision,
		     json_object *approvals);
/* Tells watchers that the call is about to run. */
void record_start(const struct call_record *r, const struct call *c);
void record_outcome(const struct call_record *r, const struct call *c);
