/* Writing a file under a temporary name and renaming it into place, so that no reader and no crash
 * sees half of it. Names are found as by openat. All of it blocks, and leaves errno on failure. */
#pragma once

#include "common/scope.h"

#include <sys/stat.h>

struct draft_content {
	const char *data; /* for a link, its target as a string */
	size_t size;
	mode_t mode;		 /* with S_IFREG or S_IFLNK; 0 keeps that of the model */
	struct timespec written; /* its time of modification, unless zeroed */
	bool exact;    /* it fails without the mode and attributes, which some file systems lack */
	bool unsynced; /* it replaces nothing, so a loss of power may take it */
};

/* Makes the new file `draft`, or on failure leaves none. It gets the owner, the extended attributes
 * and the mode of the open file `model`, unless that is -1. */
bool draft_write(int directory, const char *draft, const struct draft_content *c, int model);

enum draft_placing {
	DRAFT_REPLACE,
	DRAFT_CREATE,	/* never over a file that has appeared meanwhile */
	DRAFT_EXCHANGE, /* the file that was there gets the draft's name */
};

/* In one step, where the file system can. */
bool draft_place(int directory, const char *draft, const char *name, enum draft_placing how);
