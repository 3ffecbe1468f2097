/* Printing a paged route, a page at a time. */
#include "client/listing.h"

#include "client/say.h"

struct array {
	bool (*wanted)(json_object *item);
	bool begun;
};

static bool print_item(void *data, json_object *item, struct err *e)
{
	struct array *a = data;
	if (a->wanted && !a->wanted(item))
		return true;
	AUTO(buf) struct buf out = { 0 };
	buf_add_str(&out, TAKE(a->begun, true) ? ",\n" : "[\n");
	add_json(&out, item, false);
	return print_buf(&out, e);
}

bool listing_print_json(struct api *api, const char *route, size_t limit,
			bool (*wanted)(json_object *item), struct err *e)
{
	struct array array = { .wanted = wanted };
	return api_each(api, route, limit, print_item, &array, e) &&
	       print_str(array.begun ? "\n]" : "[]", e);
}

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
	if (args_want_json(a))
		return listing_print_json(api, route, limit, NULL, e) && print_str("\n", e);
	struct table table = { .listing = l };
	if (!api_each(api, route, limit, print_row, &table, e))
		return false;
	if (!table.begun)
		say("%s", l->if_empty);
	return true;
}
