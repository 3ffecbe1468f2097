/* How the Language Server Protocol spells files, languages, text and positions. All pure. */
#pragma once

#include "common/json.h"
#include "daemon/format/edit/lines.h"

/* The caller frees both results. A URI that names no local file gives NULL. */
char *lsp_uri_of(const char *path);
char *lsp_path_of(const char *uri);
/* The `languageId` of a file; may be borrowed from path. */
const char *lsp_language_of(const char *path);

/* Appends a file's content as a server gets it: valid UTF-8, with no byte order mark, and with the
 * lines that `read` counts. */
void lsp_add_text(struct buf *out, struct slice content);

/* Both count from 0. The protocol's column is in UTF-16 units. */
struct lsp_position {
	int64_t line, unit;
};

/* Where a Range starts; what is missing or absurd is 0. */
struct lsp_position lsp_start_of(json_object *range);
/* A line without its ending; empty if there is no such line. */
struct slice lsp_line(const struct lines *text, int64_t line);
/* Between characters and UTF-16 units, from the start of a line and no further than its end. */
int64_t lsp_units_in(struct slice line, int64_t characters);
int64_t lsp_characters_in(struct slice line, int64_t units);
/* How many characters precede a name in a line, where it is a whole word; -1 if it is nowhere. Of
 * several, the one that starts nearest to the character `near`. */
int64_t lsp_find_name(struct slice line, const char *name, int64_t near);
