/* Content blocks, which ACP and MCP spell alike. */
#include "client/stdio/content.h"

#include "common/buf.h"

json_object *content_text(const char *text, size_t size)
{
	json_object *block = json_strings("type", "text");
	json_set(block, "text", json_new_text(text, size));
	return block;
}

/* The fence is longer than any run of backticks inside. */
json_object *content_verbatim(const char *text)
{
	AUTO(buf) struct buf fence = { 0 };
	buf_add_str(&fence, "```");
	for (const char *at = text; (at = strchr(at, '`'));)
		for (size_t run = 1; *at == '`'; at++)
			if (run++ == fence.size)
				buf_add_char(&fence, '`');
	AUTO(buf) struct buf block = { 0 };
	buf_printf(&block, "%s\n%s%s%s", fence.data, text, str_ends(text, "\n") ? "" : "\n",
		   fence.data);
	return content_text(block.data, block.size);
}

json_object *content_of_part(json_object *part)
{
	if (str_eq(json_str(part, "type"), "image"))
		return json_strings("type", "image", "mimeType", json_str(part, "mime"), "data",
				    json_str(part, "data"));
	const char *text = json_str(part, "text");
	return text ? content_text(text, json_object_get_string_len(json_at(part, "text"))) : NULL;
}
