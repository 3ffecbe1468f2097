/* Reading JSON with comments, and adding to it. json-c decodes the scalars; its own reader of
 * objects would let a repeated key replace the first unseen. */
#include "daemon/config/syntax.h"

#include "common/mem.h"
#include "common/text.h"

struct reader {
	const char *at;
	size_t line;
	json_tokener *tokener;
	struct err *e;
};

static bool read_value(struct reader *r, int depth, json_object **out);

static bool expected(struct reader *r, const char *what)
{
	return fail(r->e, ERR_CONFIG, 0, "line %zu: expected %s%s", r->line, what,
		    !*r->at			 ? ", but the text ends"
		    : str_after(r->at, "/*")	 ? ", but this comment is never closed"
		    : str_after(r->at, "\u00a0") ? ", but found a no-break space"
						 : "");
}

/* Moves past space and comments, and gives the next character. */
static char peek(struct reader *r)
{
	for (;;) {
		const char *end = r->at + strspn(r->at, " \t\r\n");
		if (str_after(r->at, "//"))
			end = r->at + strcspn(r->at, "\r\n");
		else if (str_after(r->at, "/*"))
			end = (end = strstr(r->at + 2, "*/")) ? end + 2 : r->at;
		if (end == r->at)
			return *r->at;
		while (r->at < end)
			r->line += *r->at++ == '\n';
	}
}

static bool skip(struct reader *r, char c)
{
	if (peek(r) != c)
		return false;
	r->at++;
	return true;
}

static bool decode(struct reader *r, const char *end, json_object **out)
{
	json_tokener_reset(r->tokener);
	*out = json_tokener_parse_ex(r->tokener, r->at, (int)(end - r->at));
	bool whole = json_tokener_get_parse_end(r->tokener) == (size_t)(end - r->at);
	/* Only the end of input ends a bare number or word. */
	if (json_tokener_get_error(r->tokener) == json_tokener_continue)
		*out = json_tokener_parse_ex(r->tokener, "", 1);
	r->at = end;
	return whole && json_tokener_get_error(r->tokener) == json_tokener_success;
}

static bool read_string(struct reader *r, json_object **out)
{
	const char *end = r->at + 1;
	while (*end && *end != '"' && *end != '\n')
		end += *end == '\\' && end[1] ? 2 : 1;
	if (*end != '"')
		return expected(r, "a closing quote on this line");
	if (!decode(r, end + 1, out))
		return expected(r, "a valid escape in the string; write a backslash as \\\\");
	return strlen(json_object_get_string(*out)) == (size_t)json_object_get_string_len(*out) ||
	       expected(r, "a string without \\u0000");
}

static bool read_member(struct reader *r, int depth, json_object *object)
{
	AUTO(json) json_object *key = NULL;
	AUTO(json) json_object *value = NULL;
	if (peek(r) != '"')
		return expected(r, "a key in double quotes, or `}`");
	if (!read_string(r, &key) ||
	    !syntax_check_key(object, json_object_get_string(key), r->line, r->e))
		return false;
	if (!skip(r, ':'))
		return expected(r, "`:` after the key");
	if (!read_value(r, depth, &value))
		return false;
	json_set(object, json_object_get_string(key), TAKE(value, NULL));
	return true;
}

static bool read_item(struct reader *r, int depth, json_object *array)
{
	AUTO(json) json_object *value = NULL;
	if (!read_value(r, depth, &value))
		return false;
	json_push(array, TAKE(value, NULL));
	return true;
}

static bool read_container(struct reader *r, int depth, json_object **out)
{
	if (depth > SYNTAX_DEPTH_MAX)
		return fail(r->e, ERR_CONFIG, 0, "line %zu: nested deeper than %d levels", r->line,
			    SYNTAX_DEPTH_MAX);
	bool object = *r->at++ == '{';
	char closer = object ? '}' : ']';
	*out = object ? json_object_new_object() : json_object_new_array();
	while (!skip(r, closer)) {
		if (!(object ? read_member : read_item)(r, depth, *out))
			return false;
		if (!skip(r, ',') && peek(r) != closer)
			return expected(r, object ? "`,` or `}`" : "`,` or `]`");
	}
	return true;
}

/* The caller drops *out, on failure too. */
static bool read_value(struct reader *r, int depth, json_object **out)
{
	char first = peek(r);
	if (first == '{' || first == '[')
		return read_container(r, depth + 1, out);
	if (first == '"')
		return read_string(r, out);
	size_t size = strspn(r->at, "0123456789+-.Eaeflnrstu");
	return (size && decode(r, r->at + size, out)) ||
	       expected(r, "a value; text goes in double quotes");
}

static bool read_document(struct reader *r, json_object **out)
{
	if (!peek(r))
		*out = json_object_new_object();
	else if (peek(r) != '{')
		return expected(r, "an object, which starts with `{`");
	else if (!read_value(r, 0, out))
		return false;
	return !peek(r) || expected(r, "nothing after the closing `}`");
}

bool jsonc_parse(const char *text, json_object **out, struct err *e)
{
	struct reader r = { .at = text, .line = 1, .tokener = json_tokener_new(), .e = e };
	json_tokener_set_flags(r.tokener, JSON_TOKENER_STRICT);
	AUTO(json) json_object *document = NULL;
	bool ok = read_document(&r, &document);
	json_tokener_free(r.tokener);
	if (ok)
		*out = TAKE(document, NULL);
	return ok;
}

/* Where an object can take one more member. */
struct insertion {
	const char *last_key, *last_value_end; /* NULL in an empty object */
	bool comma;			       /* one follows the last value */
	const char *closer;
	const char *section; /* the value of the member that was sought, if it is there */
};

static bool find_insertion(struct reader *r, const char *sought, struct insertion *p)
{
	*p = (struct insertion){ 0 };
	if (!skip(r, '{'))
		return expected(r, "an object");
	while (peek(r) == '"') {
		AUTO(json) json_object *key = NULL;
		AUTO(json) json_object *value = NULL;
		p->last_key = r->at;
		if (!read_string(r, &key) || !skip(r, ':'))
			return false;
		if (str_eq(json_object_get_string(key), sought))
			p->section = r->at;
		if (!read_value(r, 0, &value))
			return false;
		p->last_value_end = r->at;
		p->comma = skip(r, ',');
	}
	p->closer = r->at;
	return true;
}

static const char *before_space(const char *text, const char *at, const char *spaces)
{
	while (at > text && strchr(spaces, at[-1]))
		at--;
	return at;
}

/* The member goes after any comments, on a line of its own if the closing brace has one. */
static void add_member(const char *text, const struct insertion *p, const char *member,
		       const char *newline, struct buf *out)
{
	const char *end = before_space(text, p->closer, " \t\r\n");
	const char *split = p->last_value_end ?: end, *neighbour = p->last_key ?: p->closer;
	const char *indent = before_space(text, neighbour, " \t");
	buf_add(out, text, split - text);
	buf_add_str(out, p->last_key && !p->comma ? "," : "");
	/* Spaces at the end of the last line stay on it. */
	const char *line_end = end + strcspn(end, "\r\n");
	bool own_line = line_end < p->closer;
	end = own_line ? line_end : end;
	buf_add(out, split, end - split);
	if (own_line)
		buf_printf(out, "%s%.*s%s", newline, (int)(neighbour - indent), indent,
			   p->last_key ? "" : "  ");
	buf_printf(out, "%s%s%s%s", !own_line && p->last_key ? " " : "", member,
		   p->comma ? "," : "", end);
}

bool jsonc_add(const char *text, const char *section, const char *key, const char *value,
	       struct buf *out, struct err *e)
{
	const char *start = text + text_bom_size(text, strlen(text));
	const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
	AUTO(mem) char *inner = xformat("\"%s\": %s", key, value);
	AUTO(mem) char *outer = xformat("\"%s\": { %s }", section, inner);
	struct reader r = { .at = start, .line = 1, .e = e };
	if (!peek(&r)) {
		buf_printf(out, "%s%s{%s  %s%s}%s", text,
			   !*start || str_ends(text, "\n") ? "" : newline, newline, outer, newline,
			   newline);
		return true;
	}
	struct insertion place;
	r.tokener = json_tokener_new();
	bool ok = find_insertion(&r, section, &place), nested = ok && place.section;
	if (nested) {
		r.at = place.section;
		ok = find_insertion(&r, NULL, &place);
	}
	json_tokener_free(r.tokener);
	if (ok)
		add_member(text, &place, nested ? inner : outer, newline, out);
	return ok;
}
