/* Reading the parts of a stored message, and tools. */
#include "daemon/provider/parts.h"

#include "common/buf.h"

#include <ctype.h>
#include <stdio.h>

enum { TOOL_NAME_MAX = 64 };

bool part_is(json_object *part, const char *type)
{
	return str_eq(json_str(part, "type"), type);
}

bool part_is_blank(json_object *part)
{
	return strspn(json_str(part, "text") ?: "", " \t\r\n") ==
	       (size_t)json_object_get_string_len(json_at(part, "text"));
}

static void add_text(struct buf *out, json_object *part)
{
	buf_add(out, json_str(part, "text"), json_object_get_string_len(json_at(part, "text")));
}

json_object *part_as_text(json_object *part, const char *type)
{
	json_object *block = json_strings("type", type);
	json_set(block, "text",
		 json_object_get(json_at(part, "text")) ?: json_object_new_string(""));
	return block;
}

json_object *part_as_url(json_object *image)
{
	AUTO(buf) struct buf url = { 0 };
	buf_printf(&url, "data:%s;base64,", json_str(image, "mime"));
	buf_add_str(&url, json_str(image, "data") ?: "");
	return json_object_new_string_len(url.data, (int)url.size);
}

json_object *part_named(json_object *call)
{
	char name[TOOL_NAME_MAX + 1];
	snprintf(name, sizeof(name), "%s", json_str(call, "name") ?: "");
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '-')
			*at = '_';
	return json_strings("name", name);
}

json_object *part_arguments(json_object *call)
{
	json_object *input = json_at(call, "input");
	return json_object_new_string(input ? json_text(input, NULL) : "{}");
}

size_t parts_count(json_object *message, const char *type)
{
	size_t count = 0;
	JSON_EACH (part, json_at(message, "parts"))
		count += part_is(part, type);
	return count;
}

json_object *parts_join(json_object *message, const char *type, const char *separator)
{
	AUTO(buf) struct buf text = { 0 };
	size_t count = 0;
	JSON_EACH (part, json_at(message, "parts")) {
		if (!part_is(part, type))
			continue;
		buf_add_str(&text, count++ ? separator : "");
		add_text(&text, part);
	}
	return json_object_new_string_len(buf_str(&text), (int)text.size);
}

json_object *tool_as(json_object *tool, const char *schema_key)
{
	json_object *entry = json_strings("name", json_str(tool, "name"), "description",
					  json_str(tool, "description"));
	json_set(entry, schema_key,
		 json_object_get(json_at(tool, "parameters")) ?: json_strings("type", "object"));
	return entry;
}
