/* A file's text on its way to or from a language server, and what the rules let an agent learn of
 * it. Everything here may run off the loop. */
#pragma once

#include "daemon/files/pinned.h"
#include "daemon/lsp/encoding.h"

enum { SOURCE_SIZE_MAX = 4 << 20 };

/* Zeroed is empty. */
struct source {
	char *path;
	struct buf text; /* as lsp_add_text makes it */
	struct lines lines;
};

/* Each fills an empty source. Content that is binary or too large fails. */
bool source_set(struct source *s, const char *path, struct slice content, struct err *e);
bool source_read(struct source *s, const struct pinned *p, struct err *e);
void drop_source(struct source *s);

enum exposure {
	EXPOSE_NOTHING, /* hidden, or kept back by an `lsp` or `read` rule */
	EXPOSE_PLACE,	/* outside the workspace: it may be named, but reading it takes an ask */
	EXPOSE_TEXT,
};

/* For a path that no call has named. With EXPOSE_TEXT the file is read into `out`, if that is not
 * NULL; out->path stays NULL if it cannot be read. */
enum exposure source_expose(const struct authority *a, const char *path, struct source *out);
/* Whether a Location or LocationLink is in a file of which nothing may be told. That never
 * holds for `admitted`, the path that the call was admitted for. */
bool source_withholds(const struct authority *a, json_object *location, const char *admitted);
/* The file of a Location or LocationLink, which the caller frees; NULL if it is not a local one. */
char *source_path_of(json_object *location);
/* Appends a path for a model: relative if it is in the workspace, and on one line. */
void source_add_name(struct buf *out, const struct authority *a, const char *path);
/* Appends ":line:column", from 1 and in characters. An empty source leaves the server's units. */
void source_add_position(struct buf *out, const struct source *s, struct lsp_position at);
/* Appends a server's or a file's words on one line, and not too many of them. */
void source_add_excerpt(struct buf *out, struct slice text);
