/* Content blocks, which ACP and MCP spell alike. Callers own what they get. */
#pragma once

#include "common/json.h"

json_object *content_text(const char *text, size_t size);
/* Text that is to be shown as it is, for a reader who renders Markdown. */
json_object *content_verbatim(const char *text);
/* The block for a message's text, reasoning or image part; NULL for any other. */
json_object *content_of_part(json_object *part);
