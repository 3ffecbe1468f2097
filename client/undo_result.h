/* Putting into words what undo, redo or a restore did, or would do, for every client. */
#pragma once

#include "client/api.h"
#include "client/args.h"

enum undo_line_kind {
	UNDO_RESTORED,
	UNDO_DELETED,
	UNDO_LEFT,
	UNDO_WARNING, /* what no checkpoint holds */
	UNDO_NOTHING, /* no file is restored or deleted */
	UNDO_KEPT,    /* which checkpoint keeps what was replaced */
};

struct undo_line {
	enum undo_line_kind kind;
	const char *word; /* what befalls the file, such as "deleted"; NULL for a sentence */
	const char *path; /* NULL for a sentence */
	const char *
		text; /* the path and anything to add about it, or the sentence; not made visible */
	bool doubtful; /* no file tool touched it, so the change may be the user's own */
};

/* Visits the lines in order. Each lasts only for its visit. */
void undo_result_each(json_object *result, bool dry_run,
		      void (*visit)(void *data, const struct undo_line *line), void *data);
/* Appends the lines of what was done as plain text, each after a margin. */
void undo_result_add(struct buf *out, const char *margin, json_object *result);
/* For a verb: posts the body, as a dry run if the options say so, and prints the result. */
bool undo_request(struct api *api, const struct args *a, const char *route, json_object *body,
		  struct err *e);
