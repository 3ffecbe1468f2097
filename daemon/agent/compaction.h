/* Replacing what the model sees of a history by its own summary. The messages stay stored. */
#pragma once

#include "daemon/provider/provider.h"

/* Whether a history of this many tokens leaves the model too little room. */
bool compaction_due(const struct model *m, int64_t tokens);

struct compaction;

/* session and m are borrowed until `done`, which fires once, never before this returns, with NULL
 * on success. NULL if it cannot start. */
struct compaction *compaction_start(const char *session, struct model *m, struct secrets *s,
				    void (*done)(void *data, const struct err *failure), void *data,
				    struct err *e);
/* `done` does not fire. */
void compaction_cancel(struct compaction *c);
