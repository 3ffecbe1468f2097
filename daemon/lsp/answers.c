/* A language server's answers, as a model is told them. */
#include "daemon/lsp/answers.h"

#include "common/mem.h"
#include "common/text.h"

#include <sys/param.h>

enum { PLACES_MAX = 10 * 1000, LISTING_MAX = 40 << 10, HOVER_MAX = 16 << 10, ORIGINS_CHECKED = 16 };

struct place {
	char *path;
	struct lsp_position at;
	json_object *symbol; /* NULL for a plain location */
	int depth;
};

struct places {
	struct place *items;
	size_t count;
	bool cut;
};

static void drop_places(struct places *p)
{
	for (size_t i = 0; i < p->count; i++)
		free(p->items[i].path);
	free(p->items);
}

/* Many results may be one value or an array of them. The caller owns the array. */
static json_object *as_array(json_object *value)
{
	if (json_object_is_type(value, json_type_array))
		return json_object_get(value);
	json_object *array = json_object_new_array();
	if (value)
		json_push(array, json_object_get(value));
	return array;
}

static void add_place(struct places *p, char *take_path, json_object *range, json_object *symbol,
		      int depth)
{
	p->cut |= p->count == PLACES_MAX;
	if (take_path && !p->cut)
		*PUSH(p->items, p->count) =
			(struct place){ take_path, lsp_start_of(range), symbol, depth };
	else
		free(take_path);
}

static int by_place(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return strcmp(a->path, b->path)
		       ?: (int)(a->at.line - b->at.line)
		       ?: (int)(a->at.unit - b->at.unit) ?: a->depth - b->depth;
}

static const char *kind_of(json_object *symbol)
{
	static const char *const kinds[] = {
		"symbol",   "file",	      "module",	     "namespace", "package",
		"class",    "method",	      "property",    "field",	  "constructor",
		"enum",	    "interface",      "function",    "variable",  "constant",
		"string",   "number",	      "boolean",     "array",	  "object",
		"key",	    "null",	      "enum member", "struct",	  "event",
		"operator", "type parameter",
	};
	uint64_t kind = json_int(symbol, "kind", 0);
	return kinds[kind < COUNT(kinds) ? kind : 0];
}

static void add_symbol(const struct place *p, struct buf *out)
{
	const char *detail = json_str(p->symbol, "detail") ?: json_str(p->symbol, "containerName");
	buf_printf(out, ": %*s%s ", 2 * p->depth, "", kind_of(p->symbol));
	source_add_excerpt(out, slice_of(json_str(p->symbol, "name") ?: ""));
	if (detail && *detail) {
		buf_add_str(out, ": ");
		source_add_excerpt(out, slice_of(detail));
	}
}

static void add_line(const struct answered *a, const struct place *p, const struct source *s,
		     struct buf *out)
{
	source_add_name(out, a->authority, p->path);
	source_add_position(out, s, p->at);
	if (p->symbol) {
		add_symbol(p, out);
	} else if (s->path) {
		buf_add_str(out, ": ");
		source_add_excerpt(out, lsp_line(&s->lines, p->at.line));
	}
	buf_add_char(out, '\n');
}

/* In order, so that each file is judged and read once. What is kept back is not even counted:
 * that a name occurs in a file tells of its content. */
static void add_listing(const struct answered *a, struct places *p, struct buf *out)
{
	if (p->count)
		qsort(p->items, p->count, sizeof(*p->items), by_place);
	AUTO(source) struct source other = { 0 };
	bool shown = false;
	size_t i = 0;
	for (; i < p->count && out->size < LISTING_MAX; i++) {
		const struct place *place = &p->items[i];
		bool is_subject = str_eq(place->path, a->subject->path);
		if (!i || !str_eq(place->path, place[-1].path)) {
			drop_source(&other);
			shown = is_subject ||
				source_expose(a->authority, place->path, &other) != EXPOSE_NOTHING;
		}
		if (shown && (!i || place->symbol || by_place(place, place - 1)))
			add_line(a, place, is_subject ? a->subject : &other, out);
	}
	if (p->cut || i < p->count)
		buf_add_str(out, "[Cut off: there are too many results]\n");
}

void answers_add_locations(const struct answered *a, struct buf *out)
{
	AUTO(places) struct places places = { 0 };
	AUTO(json) json_object *locations = as_array(a->result);
	JSON_EACH (location, locations)
		add_place(&places, source_path_of(location),
			  json_at(location, "targetSelectionRange") ?: json_at(location, "range"),
			  NULL, 0);
	add_listing(a, &places, out);
}

/* A DocumentSymbol is in the subject and may have children; the other forms have a location. */
static void collect_symbols(const struct answered *a, json_object *symbols, int depth,
			    struct places *p)
{
	JSON_EACH (symbol, symbols) {
		json_object *location = json_at(symbol, "location");
		if (location)
			add_place(p, source_path_of(location), json_at(location, "range"), symbol,
				  0);
		else if (json_str(symbol, "name"))
			add_place(p, xstrdup(a->subject->path), json_at(symbol, "selectionRange"),
				  symbol, depth);
		collect_symbols(a, json_at(symbol, "children"), depth + 1, p);
	}
}

void answers_add_symbols(const struct answered *a, struct buf *out)
{
	AUTO(places) struct places places = { 0 };
	collect_symbols(a, a->result, 0, &places);
	add_listing(a, &places, out);
}

static bool origin_is_withheld(const struct answered *a)
{
	AUTO(json) json_object *origins = as_array(a->origin);
	for (size_t i = 0; i < MIN(json_count(origins), ORIGINS_CHECKED); i++)
		if (source_withholds(a->authority, json_object_array_get_idx(origins, i),
				     a->subject->path))
			return true;
	return false;
}

void answers_add_hover(const struct answered *a, struct buf *out)
{
	if (origin_is_withheld(a)) {
		buf_add_str(out, "[That is defined in a file that may not be read]\n");
		return;
	}
	AUTO(json) json_object *parts = as_array(json_at(a->result, "contents"));
	JSON_EACH (part, parts) {
		const char *words = json_object_is_type(part, json_type_string)
					    ? json_object_get_string(part)
					    : json_str(part, "value");
		struct slice text = slice_trim(slice_of(words ?: ""));
		if (!text.size || out->size >= HOVER_MAX)
			continue;
		text_add_valid(out, text.data, text_whole(text.data, MIN(text.size, HOVER_MAX)));
		buf_add_str(out, text.size > HOVER_MAX ? "...\n" : "\n");
	}
}
