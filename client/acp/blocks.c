/* An editor's content blocks as a prompt. */
#include "client/acp/blocks.h"

#include "client/run/prompt.h"
#include "client/stdio/content.h"
#include "common/image.h"
#include "common/mem.h"

static bool decode(const char *text, struct buf *out, struct err *e)
{
	return (text && image_decode(text, out)) ||
	       fail(e, ERR_INVALID, 0, "its content is missing, or not base64");
}

static bool read_text(json_object *block, json_object **part, struct err *e)
{
	if (!json_str(block, "text"))
		return fail(e, ERR_INVALID, 0, "it has no text");
	/* Providers refuse an empty part. */
	*part = json_object_get_string_len(json_at(block, "text")) ? content_of_part(block) : NULL;
	return true;
}

/* The bytes decide, since an image that the provider refuses would fail every later turn too. */
static bool read_image(json_object *block, json_object **part, struct err *e)
{
	AUTO(buf) struct buf bytes = { 0 };
	if (!decode(json_str(block, "data"), &bytes, e))
		return false;
	*part = image_part(bytes.data, bytes.size);
	return *part || fail(e, ERR_INVALID, 0, "it is not a PNG, JPEG, GIF or WebP image");
}

/* The file is not read here: the model does that, through the gate. */
static bool read_link(json_object *block, json_object **part, struct err *e)
{
	const char *uri = json_str(block, "uri");
	if (!uri)
		return fail(e, ERR_INVALID, 0, "it has no uri");
	AUTO(mem) char *link = xformat("[%s](%s)", json_str(block, "name") ?: uri, uri);
	*part = content_text(link, strlen(link));
	return true;
}

static bool read_resource(json_object *block, json_object **part, struct err *e)
{
	json_object *resource = json_at(block, "resource");
	AUTO(buf) struct buf bytes = { 0 };
	if (json_str(resource, "text"))
		buf_add(&bytes, json_str(resource, "text"),
			json_object_get_string_len(json_at(resource, "text")));
	else if (!decode(json_str(resource, "blob"), &bytes, e))
		return false;
	*part = prompt_attachment(json_str(resource, "uri") ?: "resource", &bytes, e);
	return *part;
}

static bool read_block(json_object *block, json_object **part, struct err *e)
{
	static const struct {
		const char *type;
		bool (*read)(json_object *block, json_object **part, struct err *e);
	} readers[] = {
		{ "text", read_text },
		{ "image", read_image },
		{ "resource_link", read_link },
		{ "resource", read_resource },
	};
	for (size_t i = 0; i < COUNT(readers); i++)
		if (str_eq(json_str(block, "type"), readers[i].type))
			return readers[i].read(block, part, e);
	return fail(e, ERR_INVALID, 0, "its type must be text, image, resource_link or resource");
}

bool blocks_to_prompt(json_object *blocks, json_object **out, struct err *e)
{
	AUTO(json) json_object *prompt = json_object_new_object();
	json_object *parts = json_set(prompt, "parts", json_object_new_array());
	JSON_EACH (block, blocks) {
		json_object *part = NULL;
		if (!read_block(block, &part, e))
			return fail_in(e, "block %zu of the prompt", block_index + 1);
		if (part)
			json_push(parts, part);
	}
	if (!json_count(parts))
		return fail(e, ERR_INVALID, 0, "the prompt is empty");
	*out = TAKE(prompt, NULL);
	return true;
}
