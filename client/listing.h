/* Printing a paged route, a page at a time. */
#pragma once

#include "client/api.h"
#include "client/args.h"

struct listing {
	const char *heading; /* the first line of the table */
	void (*add_row)(struct buf *out, json_object *item);
	const char *if_empty;
};

/* As a JSON array, one item a line, with no last newline. `wanted` may be NULL, for all items. */
bool listing_print_json(struct api *api, const char *route, size_t limit,
			bool (*wanted)(json_object *item), struct err *e);
/* As a table, or with --format json as an array; with --limit, only the first rows. */
bool listing_print(const struct listing *l, struct api *api, const struct args *a,
		   const char *route, struct err *e);
