/* A call's part in keeping secrets on the machine: what goes out is masked, and no mask comes back
 * in as if it were a value. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/mask/mask.h"

/* Brings c->secrets up to date, and then goes on, at once or later. */
void masking_load(struct call *c, void (*then)(struct call *));
/* After a plan: whether it names secret files that masking_load has not been told of. It will be.
 */
bool masking_lacks_files(struct call *c);
/* After a plan: fails if the input carries a mask to a program, which could write it anywhere. */
bool masking_check_input(const struct call *c, struct err *e);
/* Masks the output and the details of a call that has ended, and then goes on, at once or later. */
void masking_finish(struct call *c, void (*then)(struct call *));

/* Whether the user has let the call show a file as it is: by a reply to its `read` ask, or by a
 * rule of their own that names the file. May run off the loop. */
bool masking_is_lifted(const struct call *c, const char *spelled, const char *resolved);
