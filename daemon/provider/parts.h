/* Reading the parts of a stored message, and tools. The caller owns every JSON result. */
#pragma once

#include "common/json.h"

bool part_is(json_object *part, const char *type);
bool part_is_blank(json_object *part);
/* {type, text} with a part's text, or an image as a data: URL. */
json_object *part_as_text(json_object *part, const char *type);
json_object *part_as_url(json_object *image);
/* {name} of a call, in the letters that every provider allows, whatever a model wrote. */
json_object *part_named(json_object *call);
/* A call's input as JSON text. */
json_object *part_arguments(json_object *call);
size_t parts_count(json_object *message, const char *type);
/* The texts of the parts of one type, as one string. */
json_object *parts_join(json_object *message, const char *type, const char *separator);

/* A tool's name and description, with its parameters under `schema_key`. */
json_object *tool_as(json_object *tool, const char *schema_key);
