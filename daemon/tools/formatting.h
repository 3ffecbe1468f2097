/* Running the configured formatters over the files that a call has changed. */
#pragma once

#include "daemon/tools/changes.h"

struct formatting;

typedef void formatting_cb(struct call *c);

/* NULL if no formatter serves any of the set's files. Keep it in set->formatting, and claim. */
struct formatting *formatting_new(struct changes *set);
/* Calls back, at once or later, when no earlier call holds any of the files: a formatter that is
 * still at work would write over this call's change. They are then held until formatting_free. */
void formatting_claim(struct formatting *f, formatting_cb *on_claimed);
/* For a set that has been committed. Each file's `after` and `st` follow what is on the disk, and
 * the call's output tells what happened. A formatter that fails leaves its file as it found it.
 * `done` fires once, at once or later. */
void formatting_run(struct formatting *f, formatting_cb *done);
/* Has formatting_run end soon. True if the claim was still awaited, which then never comes. */
bool formatting_cancel(struct formatting *f);
/* Not during formatting_run. Accepts NULL. */
void formatting_free(struct formatting *f);
