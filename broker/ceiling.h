/* The most that the broker grants, whatever a daemon asks. It comes from the command line. */
#pragma once

#include "proto/command.h"

struct ceiling {
	bool confined_only;
	struct strv roots; /* canonical; none for no limit */
};

/* Looks at the disk, but makes nothing. */
bool ceiling_admits(const struct ceiling *c, const struct sandbox_policy *p, bool native,
		    struct err *e);
