/* Running the configured formatters over the files that a call has changed. */
#pragma once

#include "daemon/files/change_set.h"

struct formatting;

typedef void formatting_cb(void *data);

/* NULL if no formatter serves any of the files. Otherwise it holds them until formatting_free,
 * since a formatter that is still at work would write over the next change. If another holds one
 * already, this one only waits: on_free fires when that is over, and the owner starts anew. */
struct formatting *formatting_claim(const struct change_set *set, formatting_cb *on_free,
				    void *data);
/* Accepts NULL. */
bool formatting_waits(const struct formatting *f);
/* Once the set is committed. Each file's `after` and `st` follow what is on the disk, and the
 * report tells what happened. A formatter that fails leaves its file as it found it. False if no
 * formatter is at work; otherwise `done` fires once, later. */
bool formatting_run(struct formatting *f, formatting_cb *done);
/* Has formatting_run end soon. */
void formatting_cancel(struct formatting *f);
/* Not during formatting_run. Accepts NULL. */
void formatting_free(struct formatting *f);
