/* The prompt of `zuno run`, from its words, its files and piped input. */
#pragma once

#include "client/args.h"

/* {text, parts?}, which the caller owns. Blocks until piped input ends. */
bool prompt_gather(const struct args *a, json_object **out, struct err *e);
/* The message part for a file's content: an image, or text under its name. NULL on failure. */
json_object *prompt_attachment(const char *name, const struct buf *content, struct err *e);
