/* The documents that one language server has open, and the diagnostics that it gave for each. */
#pragma once

#include "common/jsonrpc.h"
#include "daemon/lsp/source.h"

#include <sys/queue.h>

struct document {
	TAILQ_ENTRY(document) link;
	char *path;
	uint64_t hash; /* of the text that the server has */
	int64_t version;
	bool stale;		  /* another file has changed since that text was sent */
	bool unsaved;		  /* that text is not what the disk holds */
	json_object *diagnostics; /* an array, for that text; NULL until it is published */
	uint64_t settled_at;	  /* the loop's time from which no more of them are expected */
};

struct documents {
	TAILQ_HEAD(, document) open; /* the least recently used first */
	size_t count;
	struct jsonrpc *rpc;
	int64_t version;
	bool versioned;	 /* the server says which version its diagnostics are for */
	bool wants_save; /* it asked for didSave */
};

void documents_init(struct documents *d, struct jsonrpc *rpc);
/* Tells the server nothing. */
void drop_documents(struct documents *d);

/* NULL unless it is open. A document lasts until documents_close or documents_trim. */
struct document *documents_find(const struct documents *d, const char *path);
bool document_holds(const struct document *doc, const struct source *s);
/* Has the server analyse this text, unless it has done so and nothing has changed since. `saved`
 * says that the text is what the disk holds. */
struct document *documents_put(struct documents *d, const struct source *s, bool saved);
void documents_close(struct documents *d, struct document *take_doc);
/* Closes the least recently used, if there are many. */
void documents_trim(struct documents *d);
/* Takes the parameters of publishDiagnostics. False if they are of no use. */
bool documents_on_published(struct documents *d, json_object *params);

/* Parameters that name a document: {textDocument: {uri}}. */
json_object *document_params(const char *path);
