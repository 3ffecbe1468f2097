/* An editor's content blocks as a prompt. */
#pragma once

#include "common/json.h"

/* The API's prompt, which the caller owns: one part for each block, in order. */
bool blocks_to_prompt(json_object *blocks, json_object **out, struct err *e);
