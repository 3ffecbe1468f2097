/* Proving that this host confines a command, or finding out why it does not. */
#pragma once

#include "broker/ceiling.h"
#include "proto/broker.h"

/* The checks that come before any process is started. If they pass, `trial` is filled with a
 * command whose outcome probe_conclude needs. Otherwise p is complete. */
bool probe_begin(const char *policy, size_t size, const struct ceiling *ceiling, struct probe *p,
		 struct prepared_command *trial);
/* Completes p. After a failure this blocks while it tries bubblewrap step by step. */
void probe_conclude(struct probe *p, bool network, const struct outcome *trial);
