/* The files under home in which tools keep settings and credentials together. */
#pragma once

#include "common/strv.h"

struct settings_file {
	char *path; /* with its links resolved */
	char *text; /* what commands may see of it; empty if it cannot be parsed */
	bool mixed; /* it has held a credential, or what could not be told from one */
};

struct settings_files {
	struct settings_file *items;
	size_t count;
};

/* Whether a path relative to home is one of them. */
bool settings_files_include(const char *name);
/* Finds those that exist in one of the homes, or where the environment has moved them from the
 * first. `passed` has the patterns of sandbox.passEnv. Blocks. */
void settings_files_find(const struct strv *homes, const struct strv *env,
			 const struct strv *passed, struct settings_files *out);
void drop_settings_files(struct settings_files *f);
