/* Bubblewrap's command line. Pure. */
#pragma once

#include "broker/base/setup.h"

struct build_mode {
	bool as_root;
	bool assembled; /* broker/linux/assembly.h makes its mounts */
};

/* Appends the options for a confined setup, and to `texts` the content of each file that bubblewrap
 * will read, from descriptor INIT_FDS on. */
void arguments_add(const struct setup *s, struct build_mode how, struct strv *argv,
		   struct strv *texts);
