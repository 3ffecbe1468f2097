/* Taking a request to its route, past every check that the route's row asks for. */
#pragma once

#include "daemon/http/connection.h"

/* Decides from the head alone, before any body is read. False leaves c->refusal. */
bool dispatch_admit(struct connection *c);
/* Hands an admitted and complete request to its handler, or answers it with an error. */
void dispatch_run(struct connection *c);
/* Runs the route of a request that dispatch_run has made wait for its workspace. */
void dispatch_resume(struct connection *c);
