/* Printing a paged route for a verb that lists. */
#pragma once

#include "client/api.h"
#include "client/args.h"

struct listing {
	const char *heading; /* the first line of the table */
	void (*add_row)(struct buf *out, json_object *item);
	const char *if_empty;
};

/* As a table, or with --format json as an array; with --limit, only the first rows. */
bool listing_print(const struct listing *l, struct api *api, const struct args *a,
		   const char *route, struct err *e);
