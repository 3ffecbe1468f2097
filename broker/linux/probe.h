/* Proving that this host confines a command, or finding out why it does not. */
#pragma once

#include "proto/broker.h"

/* Makes a command whose policy is set into the trial of the host. Pure. */
void probe_make_trial(struct prepared_command *trial);
/* Fills p from the policy that was asked about and the trial's outcome. A `refusal`, unless it is
 * NULL, is why the caller has found the policy invalid. This looks at the disk, and after a failure
 * tries bubblewrap step by step, so it is for a task. */
void probe_conclude(const struct sandbox_policy *policy, const char *refusal,
		    const struct outcome *trial, struct probe *p);
