/* Reading a patch: the `*** Begin Patch` format, or a plain unified diff. */
#pragma once

#include "common/err.h"
#include "daemon/format/edit/lines.h"

struct hunk_line {
	char mark;	   /* ' ', '-' or '+' */
	struct slice text; /* with no line ending */
};

struct hunk {
	struct slice anchor; /* a line that comes before it; may be empty */
	struct hunk_line *lines;
	size_t count;
	bool numbered, at_end;
	size_t number; /* if numbered: its first old line, or with none, the line that it follows */
	bool old_unended, new_unended; /* "\ No newline at end of file" */
};

struct patch_file {
	enum { PATCH_ADD, PATCH_UPDATE, PATCH_DELETE } action;
	char *path, *move_to; /* move_to may be NULL */
	struct hunk *hunks;
	size_t count;
};

struct patch {
	struct patch_file *files;
	size_t count;
};

/* *out starts zeroed, borrows text, and is to be dropped whether or not this succeeds. */
bool patch_parse(struct slice text, struct patch *out, struct err *e);
void drop_patch(struct patch *p);
