/* Looking up a policy's paths on the disk. */
#pragma once

#include "broker/base/plan.h"
#include "proto/command.h"

/* Finds what each path is right now, and makes the session's /tmp if need be. Refuses a policy
 * that cannot be enforced. *out is to be dropped whether or not this succeeds. */
bool survey(const struct sandbox_policy *p, struct places *out, struct err *e);
