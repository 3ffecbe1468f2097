/* Turning what an MCP server returns into text and images for a model. */
#include "daemon/mcp/content.h"

#include "common/image.h"

enum { IMAGES_MAX = 8 };

/* The bytes say what they are: a provider refuses a whole request for one mislabelled image. */
static void add_binary(const char *base64, const char *mime, struct buf *text, json_object **images)
{
	AUTO(buf) struct buf bytes = { 0 };
	if (!image_decode(base64, &bytes)) {
		buf_add_str(text, "[data that is not valid base64]");
		return;
	}
	bool fits = bytes.size <= IMAGE_MAX && json_count(*images) < IMAGES_MAX;
	json_object *image = fits ? image_part(buf_str(&bytes), bytes.size) : NULL;
	if (image) {
		*images = *images ?: json_object_new_array();
		json_push(*images, image);
		buf_printf(text, "[image %zu]", json_count(*images));
	} else if (mime && str_after(mime, "text/")) {
		buf_add(text, buf_str(&bytes), bytes.size);
	} else {
		buf_printf(text, "[%zu bytes of %s, not shown", bytes.size, mime ?: "data");
		if (!fits && image_mime(bytes.data, bytes.size))
			buf_printf(text, ": a result may have %d images of %d KiB each", IMAGES_MAX,
				   IMAGE_MAX >> 10);
		buf_add_char(text, ']');
	}
}

static void add_block(json_object *block, struct buf *text, json_object **images)
{
	json_object *body = json_at(block, "resource") ?: block;
	const char *binary = json_str(body, "data") ?: json_str(body, "blob");
	buf_end_line(text);
	if (body != block)
		buf_printf(text, "[resource %s]\n", json_str(body, "uri") ?: "");
	if (json_str(body, "text"))
		buf_add(text, json_str(body, "text"),
			json_object_get_string_len(json_at(body, "text")));
	else if (binary)
		add_binary(binary, json_str(body, "mimeType"), text, images);
	else
		buf_add_str(text, json_text(block, NULL));
}

void mcp_content_add(json_object *result, struct buf *text, json_object **images)
{
	json_object *blocks = json_at(result, "content") ?: json_at(result, "contents");
	JSON_EACH (block, blocks)
		add_block(block, text, images);
	if (!json_count(blocks) && json_at(result, "structuredContent"))
		buf_add_str(text, json_text(json_at(result, "structuredContent"), NULL));
}
