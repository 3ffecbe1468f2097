/* Recording what a scan has seen at one path, and whose doing that is. Blocks. */
#pragma once

#include "daemon/undo/scan.h"

#include <sys/stat.h>

struct sighting {
	const char *path;	 /* relative to the workspace */
	int directory;		 /* holds it */
	const struct stat *st;	 /* zeroed if nothing is there */
	const struct entry *old; /* zeroed if the ledger has none */
	struct entry new;
	bool news;		   /* a difference is something that happened during a turn */
	int64_t parent_changed_at; /* of the nearest directory above that has changed */
};

/* The entry for what st describes, with nothing said yet of its content. Borrows the name. */
struct entry sighting_entry(const char *path, const struct stat *st);
/* Stores the new entry, and adds any difference to the turn that made it. */
void sighting_record(const struct scan_request *r, struct sighting *s);
