/* Putting a difference that a scan has found down to a turn. */
#pragma once

#include "daemon/undo/scan.h"

/* A path that a scan has looked at. */
struct sighting {
	const char *absolute, *relative;
	const struct entry *old, *new;
	int64_t changed_at;	   /* 0 if nothing is there */
	int64_t parent_changed_at; /* of the nearest directory above that has changed */
};

/* Adds the change or the gap to the turn that made it, if there is any difference. Blocks. */
void blame(const struct scan_request *r, const struct sighting *s);
