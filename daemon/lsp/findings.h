/* A document's diagnostics, as a model is told them. */
#pragma once

#include "daemon/lsp/source.h"

/* A text, and the array of diagnostics for it; zeroed if there was no such text. */
struct findings {
	struct source source;
	json_object *diagnostics;
};

void drop_findings(struct findings *f);

/* Appends a line for each error and warning of `now` that `before` did not have, the errors first,
 * and a bounded number. One that has only moved is not new. With a NULL `before`, all are told,
 * hints too. */
void findings_describe(const struct authority *a, const struct findings *before,
		       const struct findings *now, struct buf *out);
