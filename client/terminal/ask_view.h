/* The rows that say what a permission request is for. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* Appends the question and its fields, whole, with the pieces that need approval marked. */
void ask_view_add(struct buf *rows, json_object *request, size_t width);
