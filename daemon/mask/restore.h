/* Changing a file by way of its masked text, so that no mask is written in place of a value. */
#pragma once

#include "daemon/mask/mask.h"

/* Whether a string within a value holds a mask that Zuno could have made, or with `any`, anything
 * written like one. *name is the first one's. */
bool restore_finds_mask(const struct secrets *s, json_object *value, bool any, struct slice *name);

/* `edited` is a change to `original` as mask_buf shows it. Gives it with the original's secrets in
 * place of their masks. Fails, with the remedy, at a mask for which the original has no one value,
 * unless that is mere text: it was there before, or Zuno makes none by that name and the file is
 * not one for secrets. The caller drops *out either way. */
bool restore_secrets(const struct secrets *s, struct slice original, struct slice edited,
		     bool is_secret_file, struct buf *out, struct err *e);
