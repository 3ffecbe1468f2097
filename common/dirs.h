/* Where Zuno keeps things, for a given environment. Nothing is created here. */
#pragma once

#include "common/strv.h"

/* Clean absolute paths. */
struct dirs {
	char *home;
	char *config;  /* $XDG_CONFIG_HOME/zuno */
	char *data;    /* $XDG_DATA_HOME/zuno */
	char *runtime; /* $XDG_RUNTIME_DIR/zuno, or `run` in the data directory */
};

void dirs_init(struct dirs *d, const struct strv *env);
void drop_dirs(struct dirs *d);
