/* Finding the lines of private keys in PEM, OpenSSH or PGP armor. */
#pragma once

#include "daemon/mask/spans.h"

#define PRIVATE_KEY_NAME "private-key"

/* Adds each line of each key's body. Either of the two marker lines will do, and the lines may be
 * numbered, quoted, part of a diff, or joined by spaces or by `\n` escapes. */
void private_keys_find(struct slice text, struct spans *out);
/* Whether a line, seen alone, could be from such a body. */
bool private_keys_may_hold(struct slice line);
