/* The rows that say what a permission request is for. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* Appends what would happen, whole, with the pieces that need approval marked; why it is asked; and
 * what "always" would cover. */
void ask_view_add(struct buf *rows, json_object *request, size_t width);
