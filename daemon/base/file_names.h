/* File names that text cannot hold as they are: showing one, and finding it again from what was
 * shown. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

/* Appends a name or a path for a listing. A byte that is not UTF-8 is spelled as \xe9. */
void file_name_show(struct buf *out, const char *name);
/* Appends a spelling that sets the name apart from those that merely look like it. */
void file_name_spell(struct buf *out, const char *name);

/* Whether a segment of a path could stand for a name other than itself. Costs no system call. */
bool file_name_is_doubtful(const char *shown);
/* Appends each name in a directory that could have been shown so: by a listing, by a command that
 * escapes it as C does, or by one whose output was made valid UTF-8. Blocks. */
void file_name_find(const char *directory, const char *shown, struct strv *out);
