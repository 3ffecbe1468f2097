/* Turning what an MCP server returns into text and images for a model. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* Appends a tool's result or a resource's contents. *images is made when the first is found. */
void mcp_content_add(json_object *result, struct buf *text, json_object **images);
