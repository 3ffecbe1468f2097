/* The documents that one language server has open. */
#include "daemon/lsp/documents.h"

#include "common/mem.h"
#include "common/text.h"

#include <uv.h>

enum {
	OPEN_MAX = 24,
	DIAGNOSTICS_MAX = 1000,
	/* Diagnostics without a version may be for an older text, or the first of several sets. */
	SETTLE_MS = 250,
	/* Some such servers say nothing when a clean file stays clean. */
	SILENCE_MS = 2000,
};

void documents_init(struct documents *d, struct jsonrpc *rpc)
{
	*d = (struct documents){ .rpc = rpc };
	TAILQ_INIT(&d->open);
}

static void forget(struct documents *d, struct document *take_doc)
{
	TAILQ_REMOVE(&d->open, take_doc, link);
	d->count--;
	drop_json(&take_doc->diagnostics);
	free(take_doc->path);
	free(take_doc);
}

void drop_documents(struct documents *d)
{
	for (struct document *doc = TAILQ_FIRST(&d->open), *next; doc; doc = next) {
		next = TAILQ_NEXT(doc, link);
		forget(d, doc);
	}
}

struct document *documents_find(const struct documents *d, const char *path)
{
	struct document *doc;
	TAILQ_FOREACH (doc, &d->open, link)
		if (str_eq(doc->path, path))
			break;
	return doc;
}

json_object *document_params(const char *path)
{
	AUTO(mem) char *uri = lsp_uri_of(path);
	json_object *params = json_object_new_object();
	json_set(params, "textDocument", json_strings("uri", uri));
	return params;
}

static uint64_t hash_of(const struct source *s)
{
	return text_hash(0, buf_str(&s->text), s->text.size);
}

bool document_holds(const struct document *doc, const struct source *s)
{
	return doc && doc->hash == hash_of(s);
}

static void send_text(struct documents *d, struct document *doc, const struct source *s, bool open)
{
	json_object *params = document_params(doc->path), *item = json_at(params, "textDocument");
	json_set_int(item, "version", doc->version = ++d->version);
	if (open)
		json_set_str(item, "languageId", lsp_language_of(doc->path));
	else
		item = json_push(json_set(params, "contentChanges", json_object_new_array()),
				 json_object_new_object());
	json_set(item, "text", json_object_new_string_len(buf_str(&s->text), (int)s->text.size));
	jsonrpc_notify(d->rpc, open ? "textDocument/didOpen" : "textDocument/didChange", params);
	doc->hash = hash_of(s);
	doc->stale = false;
	if (d->versioned || json_count(doc->diagnostics))
		drop_json(&doc->diagnostics);
	doc->settled_at = uv_now(uv_default_loop()) + SILENCE_MS;
}

static void send_close(struct documents *d, const struct document *doc)
{
	jsonrpc_notify(d->rpc, "textDocument/didClose", document_params(doc->path));
}

struct document *documents_put(struct documents *d, const struct source *s, bool saved)
{
	struct document *doc = documents_find(d, s->path);
	bool open = !doc;
	if (doc) {
		TAILQ_REMOVE(&d->open, doc, link);
	} else {
		doc = NEW(struct document);
		doc->path = xstrdup(s->path);
		d->count++;
	}
	TAILQ_INSERT_TAIL(&d->open, doc, link);
	doc->unsaved = !saved;
	if (!open && !doc->stale && document_holds(doc, s))
		return doc;
	/* Opening anew is the one sure way to have what a file includes read again. But closing
	 * clears the diagnostics, which only a version tells apart from a clean result. */
	if (doc->stale && d->versioned) {
		send_close(d, doc);
		open = true;
	}
	send_text(d, doc, s, open);
	if (saved && !open && d->wants_save)
		jsonrpc_notify(d->rpc, "textDocument/didSave", document_params(doc->path));
	return doc;
}

void documents_close(struct documents *d, struct document *take_doc)
{
	send_close(d, take_doc);
	forget(d, take_doc);
}

void documents_trim(struct documents *d)
{
	for (struct document *doc = TAILQ_FIRST(&d->open), *next; d->count > OPEN_MAX; doc = next) {
		next = TAILQ_NEXT(doc, link);
		documents_close(d, doc);
	}
}

bool documents_on_published(struct documents *d, json_object *params)
{
	AUTO(mem) char *path = source_path_of(params);
	struct document *doc = documents_find(d, path);
	int64_t version = json_int(params, "version", 0);
	d->versioned |= version > 0;
	if (!doc || doc->stale || (d->versioned && version != doc->version))
		return false;
	drop_json(&doc->diagnostics);
	doc->diagnostics = json_object_new_array();
	JSON_EACH (item, json_at(params, "diagnostics"))
		if (json_str(item, "message") && json_count(doc->diagnostics) < DIAGNOSTICS_MAX)
			json_push(doc->diagnostics, json_object_get(item));
	doc->settled_at = uv_now(uv_default_loop()) + (d->versioned ? 0 : SETTLE_MS);
	return true;
}
