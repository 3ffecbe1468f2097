/* The images that models accept. */
#include "common/image.h"

#include "common/mem.h"

#include <nettle/base64.h>

static bool has_at(const char *data, size_t size, size_t at, const char *mark)
{
	return size >= at + strlen(mark) && memcmp(data + at, mark, strlen(mark)) == 0;
}

const char *image_mime(const char *data, size_t size)
{
	if (has_at(data, size, 0, "\x89PNG\r\n\x1A\n"))
		return "image/png";
	if (has_at(data, size, 0, "\xFF\xD8\xFF"))
		return "image/jpeg";
	if (has_at(data, size, 0, "GIF87a") || has_at(data, size, 0, "GIF89a"))
		return "image/gif";
	if (has_at(data, size, 0, "RIFF") && has_at(data, size, 8, "WEBP"))
		return "image/webp";
	return NULL;
}

json_object *image_part(const char *data, size_t size)
{
	const char *mime = image_mime(data, size);
	if (!mime)
		return NULL;
	AUTO(mem) char *text = xalloc(BASE64_ENCODE_RAW_LENGTH(size) + 1);
	base64_encode_raw(text, size, (const uint8_t *)data);
	return json_strings("type", "image", "mime", mime, "data", text);
}

bool image_decode(const char *base64, struct buf *out)
{
	struct base64_decode_ctx decoder;
	size_t length = strlen(base64), size = 0;
	base64_decode_init(&decoder);
	uint8_t *room = (uint8_t *)buf_reserve(out, BASE64_DECODE_LENGTH(length));
	bool valid = base64_decode_update(&decoder, &size, room, length, base64);
	buf_grew(out, valid ? size : 0);
	return valid;
}
