/* What `grep` and `glob` share: running ripgrep, and passing on what the rules let be seen. */
#pragma once

#include "daemon/call/tool.h"

struct search_request {
	const char *path;    /* NULL or empty for the workspace */
	const char *glob;    /* NULL or empty for every file */
	const char *pattern; /* NULL to find names and not lines */
};

/* A plan. It copies what it needs of r. */
bool search_plan(struct call *c, const struct search_request *r, struct err *e);

/* For the tool's row. */
#define SEARCH_HOOKS .run = search_run, .cancel = search_cancel, .release = search_release
void search_run(struct call *c);
void search_cancel(struct call *c);
void search_release(void *state);
