/* A call's part in keeping secrets on the machine: what goes out is masked, and no mask comes back
 * in as if it were a value. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/mask/mask.h"

/* False only for a tool whose row says `unmasked`. */
bool masking_applies(const struct call *c);
/* Brings c->secrets up to date, and goes on once that is done, never before this returns. */
void masking_load(struct call *c, void (*then)(struct call *));
/* For while a command runs, which may show a secret file that it has made and will remove. */
void masking_catch_up(struct authority *a);
/* After a plan: whether it names secret files that were not loaded. The next load has them. */
bool masking_lacks_files(struct call *c);
/* After a plan: fails if the input carries a mask to a program, which could write it anywhere. */
bool masking_check_input(const struct call *c, struct err *e);
/* Masks the output and the details of a call that has ended. Never fails, and may run off the loop.
 */
bool masking_cover_result(struct call *c, struct err *e);

/* Whether the user has let the call show a file as it is: by a reply to its `read` ask, or by a
 * rule of their own that names the file. May run off the loop. */
bool masking_is_lifted(const struct call *c, const char *spelled, const char *resolved);
