/* A language server's answers, as a model is told them: bounded, and less whatever is in a file
 * that the rules keep back. These read files, and may run off the loop. */
#pragma once

#include "daemon/lsp/source.h"

struct answered {
	const struct authority *authority;
	const struct source *subject; /* the file that the call was admitted for */
	json_object *result;
	json_object *origin; /* for a hover: where the thing is defined */
};

/* Each appends nothing if there is nothing to tell. */
void answers_add_locations(const struct answered *a, struct buf *out);
void answers_add_hover(const struct answered *a, struct buf *out);
void answers_add_symbols(const struct answered *a, struct buf *out);
