/* The configured programs that serve files by their names: language servers and formatters. */
#pragma once

#include "daemon/config/config.h"

/* Borrowed from the configuration. */
struct program {
	const char *name;
	json_object *entry;
};

/* Whether the entry is switched on and its `extensions` admit the file. A NULL path stands for any
 * file. Safe off the loop. */
bool program_serves(const struct program *p, const char *path);
/* The first under `key` that serves the file; its entry is NULL if none does. */
struct program program_for(const struct config *c, const char *key, const char *path);
