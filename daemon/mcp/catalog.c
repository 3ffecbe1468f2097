/* A server's tools as a model is offered them: under runtime names, and within bounds. */
#include "daemon/mcp/catalog.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/config/agents.h"
#include "daemon/permission/rules.h"

#include <ctype.h>

#define CUT_MARK "\n[the description is cut here]"

enum {
	NAME_MAX_SIZE = 64, /* as providers have it */
	SERVER_MAX_SIZE = 32,
	HASH_DIGITS = 6,
	DESCRIPTION_MAX = 16 << 10,
	TOOLS_MAX = 1000,
	CATALOG_MAX = 512 << 10,
};

static void add_plain(struct buf *out, const char *text, size_t most)
{
	for (; *text && out->size < most; text++)
		buf_add_char(out, isalnum((unsigned char)*text) || *text == '-' ? *text : '_');
}

static void add_prefix(struct buf *out, const char *server)
{
	add_plain(out, server, SERVER_MAX_SIZE);
	buf_add_char(out, '_');
}

/* A server must not take the name of a built-in tool, nor come under the rules of another key. */
static bool is_reserved(const char *name)
{
	return builtin_tool(name) || permission_key(name);
}

bool catalog_may_hold(const char *server, const char *name)
{
	AUTO(buf) struct buf prefix = { 0 };
	add_prefix(&prefix, server);
	return str_after(name, prefix.data) && !is_reserved(name);
}

/* A name that was respelled gives way to one that was not, wherever that is in the list. */
static char *runtime_name(const char *server, const char *tool, json_object *originals,
			  json_object *taken)
{
	struct buf name = { 0 };
	add_prefix(&name, server);
	size_t prefix = name.size;
	add_plain(&name, tool, NAME_MAX_SIZE + 1);
	bool respelled = !str_eq(name.data + prefix, tool);
	if (name.size <= NAME_MAX_SIZE && !is_reserved(name.data) && !json_at(taken, name.data) &&
	    !(respelled && json_at(originals, name.data + prefix)))
		return buf_take(&name);
	if (name.size > NAME_MAX_SIZE - HASH_DIGITS - 1)
		buf_cut(&name, NAME_MAX_SIZE - HASH_DIGITS - 1);
	buf_printf(&name, "_%0*x", HASH_DIGITS,
		   (unsigned)(text_hash(0, tool, strlen(tool)) % (1U << 4 * HASH_DIGITS)));
	return buf_take(&name);
}

static json_object *made_valid(json_object *value)
{
	AUTO(buf) struct buf valid = { 0 };
	size_t size;
	const char *text = json_text(value, &size);
	text_add_valid(&valid, text, size);
	json_object *copy = NULL;
	struct err e;
	return json_parse(valid.data, valid.size, &copy, &e) ? copy : NULL;
}

/* A schema that admits what either admits. It may be `known` itself, extended. */
static json_object *either(json_object *known, json_object *other)
{
	bool is_union = json_count(json_at(known, "anyOf"));
	json_object *both = is_union ? json_object_get(known) : json_object_new_object();
	if (!is_union)
		json_push(json_set(both, "anyOf", json_object_new_array()), json_object_get(known));
	json_push(json_at(both, "anyOf"), json_object_get(other));
	return both;
}

/* Keeps the properties that the branches name, and leaves it to the server to check the rest. */
static void fold_branches(json_object *schema, const char *combinator)
{
	json_object *properties = json_at(schema, "properties");
	JSON_EACH (branch, json_at(schema, combinator))
		JSON_MEMBERS (name, property, json_at(branch, "properties")) {
			json_object *known = json_at(properties, name);
			if (known && !json_object_equal(known, property))
				json_set(properties, name, either(known, property));
			else
				json_set(properties, name, json_object_get(property));
		}
	json_object_object_del(schema, combinator);
}

/* Providers refuse a whole request for one schema that is not UTF-8, or not a plain object's at
 * its top level. */
static json_object *parameters(json_object *given)
{
	json_object *schema =
		json_object_is_type(given, json_type_object) ? made_valid(given) : NULL;
	schema = schema ?: json_object_new_object();
	json_set_str(schema, "type", "object");
	if (!json_object_is_type(json_at(schema, "properties"), json_type_object))
		json_set(schema, "properties", json_object_new_object());
	fold_branches(schema, "allOf");
	fold_branches(schema, "anyOf");
	fold_branches(schema, "oneOf");
	json_object_object_del(schema, "not");
	return schema;
}

static json_object *describe(json_object *item)
{
	const char *text = json_str(item, "description") ?: json_str(item, "title") ?: "";
	json_object *tool = json_strings("original", json_str(item, "name"));
	size_t size = text_whole(text, strnlen(text, DESCRIPTION_MAX));
	AUTO(mem) char *shown = xformat("%.*s%s", (int)size, text, text[size] ? CUT_MARK : "");
	json_set_str(tool, "description", shown);
	json_set(tool, "parameters", parameters(json_at(item, "inputSchema")));
	return tool;
}

bool catalog_build(const char *server, json_object *list, json_object **out, struct err *e)
{
	if (json_count(list) > TOOLS_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "it has more than %d tools", TOOLS_MAX);
	AUTO(json) json_object *originals = json_object_new_object();
	JSON_EACH (item, list)
		if (json_str(item, "name"))
			json_set(originals, json_str(item, "name"), json_object_get(item));
	AUTO(json) json_object *tools = json_object_new_object();
	JSON_MEMBERS (original, item, originals) {
		AUTO(mem) char *name = runtime_name(server, original, originals, tools);
		json_set(tools, name, describe(item));
	}
	size_t size;
	json_text(tools, &size);
	if (size > CATALOG_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "its tools take more than %d KiB to describe",
			    CATALOG_MAX >> 10);
	*out = TAKE(tools, NULL);
	return true;
}

char *catalog_warning(const char *server, json_object *tools)
{
	JSON_MEMBERS (name, tool, tools)
		if (str_ends(json_str(tool, "description"), CUT_MARK))
			return xformat(
				"MCP server %s: descriptions are cut at %d KiB, such as that of %s",
				server, DESCRIPTION_MAX >> 10, name);
	return NULL;
}
