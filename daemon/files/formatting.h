/* Running the configured formatters over the files that a call has changed. */
#pragma once

#include "daemon/call/file_changes.h"

struct formatting;

typedef void formatting_cb(struct call *c);

/* Makes set->formatting, if a formatter serves any of the files, and holds them until
 * formatting_free. True if the call must wait, as in a tool's `waits`, since another holds one:
 * a formatter that is still at work would write over this call's change. */
bool formatting_waits(struct changes *set);
/* For a set that has been committed. Each file's `after` and `st` follow what is on the disk, and
 * the call's output tells what happened. A formatter that fails leaves its file as it found it.
 * `done` fires once, at once or later. */
void formatting_run(struct formatting *f, formatting_cb *done);
/* Has formatting_run end soon. */
void formatting_cancel(struct formatting *f);
/* Not during formatting_run. Accepts NULL. */
void formatting_free(struct formatting *f);
