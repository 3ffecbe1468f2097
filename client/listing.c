/* Printing a paged route for a verb that lists. */
#include "client/listing.h"

#include "client/say.h"

struct table {
	const struct listing *listing;
	bool begun;
};

static bool print_row(void *data, json_object *item, struct err *e)
{
	struct table *t = data;
	AUTO(buf) struct buf out = { 0 };
	if (!TAKE(t->begun, true))
		add_line(&out, "%s", t->listing->heading);
	t->listing->add_row(&out, item);
	return print_buf(&out, e);
}

bool listing_print(const struct listing *l, struct api *api, const struct args *a,
		   const char *route, struct err *e)
{
	size_t limit = (size_t)args_number(a, OPT_LIMIT, UINT32_MAX);
	struct json_printer printer = { 0 };
	if (args_want_json(a))
		return api_each(api, route, limit, print_json_item, &printer, e) &&
		       print_json_end(&printer, e) && print_str("\n", e);
	struct table table = { .listing = l };
	if (!api_each(api, route, limit, print_row, &table, e))
		return false;
	if (!table.begun)
		say("%s", l->if_empty);
	return true;
}
