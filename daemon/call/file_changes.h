/* What the tools that change files share. Such a tool's plan names its files and says how their new
 * content is composed; previewing, checking and committing are the same for all. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/files/change.h"

struct changes;

struct changes_ops {
	/* Derives each file's new state from its present one, and says what it did in `report`. It
	 * may run off the loop, and more than once. */
	bool (*compose)(struct changes *set, struct buf *report, struct err *e);
	void (*release)(void *data); /* optional */
};

struct changes {
	struct call *call;
	const struct changes_ops *ops;
	void *data; /* the tool's own */
	struct file_change **files;
	size_t count;
	json_object *preview; /* the diff for an ask, if there is one */

	/* What follows a commit, where it is configured. */
	struct formatting *formatting;
	struct diagnostics *diagnostics;
	bool publishes;
};

enum change_kind {
	CHANGE_WHOLE,	/* the old content plays no part */
	CHANGE_DERIVED, /* the result and its errors tell of the old content, as a read would */
	CHANGE_PUBLISH, /* a new, read-only file of Zuno's own, which the tool has judged itself */
};

/* Becomes c->state. */
struct changes *changes_begin(struct call *c, const struct changes_ops *ops, void *data);
/* Pins and judges a path. Two spellings of one file give the same *out, which the set owns. */
bool changes_add(struct changes *set, const char *spelled, enum change_kind kind,
		 struct file_change **out, struct err *e);
/* Ends a plan. Rather than ask about a change that cannot be made, it may fail at once. */
bool changes_planned(struct changes *set, struct err *e);

/* A string argument, with any NUL that it holds. */
struct slice changes_argument(const struct changes *set, const char *name);

/* For the tool's row. */
#define CHANGES_HOOKS                                                                              \
	.preview = changes_preview, .waits = changes_waits, .run = changes_run,                    \
	.cancel = changes_cancel, .release = changes_release
json_object *changes_preview(struct call *c);
bool changes_waits(struct call *c);
void changes_run(struct call *c);
void changes_cancel(struct call *c);
void changes_release(void *state);
