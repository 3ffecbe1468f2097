/* Keeping a runaway command from taking the machine. No cgroup is at hand, so the init looks. */
#pragma once

#include "broker/base/setup.h"

#include <time.h>

struct limits {
	const struct setup *setup;
	const struct mount *tmp; /* NULL unless there is a directory to measure */
	struct timespec began;
	uint64_t tmp_bytes, disk_bytes; /* when /tmp was last measured */
	unsigned looks;
};

/* From inside the sandbox, before the command starts. */
void limits_init(struct limits *l, const struct setup *s);
/* For the command's own process: has the kernel refuse processes past the limit, where it can. */
void limits_impose(const struct setup *s);
/* How long to wait before the next limits_hold. */
int limits_period_ms(const struct limits *l);
/* False, with the reason for the user, if a limit has been passed. */
bool limits_hold(struct limits *l, struct err *e);
/* The same for memory and /tmp alone, which stay filled when the processes have ended. */
bool limits_hold_stored(struct limits *l, struct err *e);
