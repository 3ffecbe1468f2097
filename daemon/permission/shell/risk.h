/* The risk gate's view of files: what no command may destroy, and what only a person may. */
#pragma once

#include "daemon/permission/gate.h"
#include "daemon/permission/shell/targets.h"

struct risk {
	enum { RISK_NONE, RISK_LOSES_WORK, RISK_CATASTROPHIC } level;
	const char *what; /* such as "the home directory" */
};

struct risk risk_of(const struct gate *g, const struct operand *file, const struct target *target);
/* Whether it removes a tree of which not even the name is known. */
bool risk_is_unknown(const struct operand *file, const struct target *target);
/* Whether a path belongs to the operating system, or is scratch space, and is not in home. */
bool risk_is_system_path(const struct gate *g, const char *path);
