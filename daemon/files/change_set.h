/* The files that one call changes, as what follows their commit sees them. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/files/change.h"

/* All of it is borrowed. */
struct change_set {
	struct authority *authority;
	const struct verdict *verdict;
	const char *permission; /* under which the files were judged */
	struct file_change **files;
	size_t count;
	struct buf *report; /* what the model is told */
};
