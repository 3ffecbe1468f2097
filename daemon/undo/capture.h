/* Copying the files that a scan has found into the ledger, the most valuable first. Blocks. */
#pragma once

#include "daemon/undo/scan.h"

struct candidate {
	char *path; /* relative to the workspace */
	int64_t size;
	int64_t parent_changed_at; /* as in a sighting */
	bool news;		   /* likewise */
	bool tracked, ignored;	   /* by Git */
	bool held;   /* the ledger has it as it is, and it only competes for its place */
	bool needed; /* undo would be incomplete without it, whatever its size */
};

/* Zeroed is empty. */
struct candidates {
	struct candidate *items;
	size_t count;
};

/* Records a sighting of each, with its content or with the reason for going without. */
void capture_candidates(const struct scan_request *r, struct candidates *list);
void drop_candidates(struct candidates *list);
