/* What the model is told before the history. */
#pragma once

#include "daemon/authority/authority.h"

struct system_prompt {
	/* It names no time and no session, so the same circumstances give the same bytes and
	 * provider caches hit. */
	struct buf text;
	struct strv problems; /* what is wrong with the files of instructions and skills */
	bool has_skills;
};

/* Reads those files off the loop. `done` fires once, never before this returns, and borrows p. */
void system_prompt_load(struct authority *a,
			void (*done)(void *data, const struct system_prompt *p), void *data);
