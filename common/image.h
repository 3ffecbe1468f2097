/* The images that models accept: PNG, JPEG, GIF and WebP. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

enum { IMAGE_MAX = 3840 << 10 }; /* 5 MiB as base64, the most that every provider takes */

/* The media type that the first bytes show, or NULL for anything else. */
const char *image_mime(const char *data, size_t size);
/* The message part {type: "image", mime, data}, which the caller owns; NULL if it is no image. */
json_object *image_part(const char *data, size_t size);
/* Appends the bytes that a part's `data`, or any other base64, stands for. False if it is none. */
bool image_decode(const char *base64, struct buf *out);
