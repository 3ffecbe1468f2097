/* Adding to the result of a change to files the errors and warnings that it brought. */
#include "daemon/lsp/diagnostics.h"

#include "common/mem.h"
#include "daemon/lsp/findings.h"
#include "daemon/lsp/lease.h"

#include <sys/param.h>

enum { FILES_MAX = 16, WAIT_MS = 3000, BASELINE_PERCENT = 50 };

struct subject {
	struct findings before, after;
	struct document *document; /* while its diagnostics are awaited */
};

/* What one server is asked. It sees each file as it was, unless it has already, and as it is. */
struct check {
	struct diagnostics *owner;
	struct program program;
	struct lease *lease;
	enum { OPENING, BASELINE, OUTCOME } phase;
	struct subject subjects[FILES_MAX];
	size_t count;
	bool overflowed;
};

struct diagnostics {
	struct change_set set;
	void (*done)(void *data);
	void *data;
	struct check **checks;
	size_t count, open;
	size_t size; /* of the texts, which are prepared on the loop */
};

static void note_unchecked(const struct check *k, const char *problem)
{
	buf_printf(k->owner->set.report, "\n[Not fully checked by language server \"%s\": %s]",
		   k->program.name, problem);
}

static void report(const struct check *k)
{
	const struct change_set *set = &k->owner->set;
	AUTO(buf) struct buf lines = { 0 };
	bool compared = true;
	for (const struct subject *s = k->subjects; s < k->subjects + k->count; s++) {
		compared &= !s->before.source.path || s->before.diagnostics;
		findings_describe(set->authority, &s->before, &s->after, &lines);
	}
	if (lines.size)
		buf_printf(set->report, "\n\n%s from %s:\n%.*s",
			   compared ? "New diagnostics" : "Diagnostics, some perhaps older,",
			   k->program.name, (int)lines.size - 1, lines.data);
}

static void check_end(struct check *k, const char *problem)
{
	struct diagnostics *d = k->owner;
	report(k);
	if (problem)
		note_unchecked(k, problem);
	lease_close(TAKE(k->lease, NULL));
	if (!--d->open)
		d->done(d->data);
}

static void check_on_failed(void *data, const char *problem)
{
	check_end(data, problem);
}

/* What the server last said of the old text is preferred, though other files may have changed
 * since: what they broke here has not been told yet. */
static void seek_baseline(struct subject *s, struct documents *documents)
{
	const struct source *old = &s->before.source;
	struct document *doc = documents_find(documents, old->path);
	if (old->path)
		s->document = document_holds(doc, old) && doc->diagnostics
				      ? doc
				      : documents_put(documents, old, false);
}

/* Takes the diagnostics that are in. True once none is awaited. */
static bool collect(struct check *k)
{
	bool complete = true;
	for (struct subject *s = k->subjects; s < k->subjects + k->count; s++) {
		struct findings *f = k->phase == BASELINE ? &s->before : &s->after;
		if (s->document && lease_diagnosed(k->lease, s->document))
			f->diagnostics = json_object_get(TAKE(s->document, NULL)->diagnostics);
		complete &= !s->document;
	}
	return complete;
}

static void check_on_step(void *data, struct lsp_server *server)
{
	struct check *k = data;
	if (k->phase == OPENING) {
		k->phase = BASELINE;
		for (size_t i = 0; i < k->count; i++)
			seek_baseline(&k->subjects[i], &server->documents);
	}
	if (k->phase == BASELINE && (collect(k) || lease_spent(k->lease, BASELINE_PERCENT))) {
		k->phase = OUTCOME;
		for (struct subject *s = k->subjects; s < k->subjects + k->count; s++)
			s->document = documents_put(&server->documents, &s->after.source, true);
	}
	if (k->phase == OUTCOME && collect(k))
		check_end(k, NULL);
}

static uint64_t wait_ms(const struct program *p)
{
	return json_int(p->entry, "diagnosticsWait", WAIT_MS);
}

/* Nobody is asked on behalf of diagnostics, so they go only where no ask is needed. */
static bool may_check(const struct authority *a, const struct pinned *p)
{
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge_path(&a->gate, "lsp", p->path, p->path, false, false, &v);
	return v.action == ACTION_ALLOW && !p->is_private && gate_may_read(&a->gate, p->path) &&
	       !authority_withholder(a, "lsp");
}

static struct check *check_for(struct diagnostics *d, const struct program *p)
{
	for (size_t i = 0; i < d->count; i++)
		if (d->checks[i]->program.entry == p->entry)
			return d->checks[i];
	struct check *k = *PUSH(d->checks, d->count) = NEW(struct check);
	k->owner = d;
	k->program = *p;
	return k;
}

static void add_file(struct diagnostics *d, const struct file_change *f)
{
	const struct authority *a = d->set.authority;
	const char *path = f->path->path;
	struct program p = program_for(a->config, "lsp", path);
	if (!p.entry || !wait_ms(&p) || !change_wrote_content(f) || !may_check(a, f->path))
		return;
	struct check *k = check_for(d, &p);
	AUTO(source) struct source now = { 0 };
	const struct file_state *old = &change_earlier_self(f)->before;
	size_t size = MAX(f->after.content.size, old->content.size);
	struct err e;
	if (k->count == FILES_MAX || d->size + size > SOURCE_SIZE_MAX) {
		k->overflowed = true;
	} else if (source_set(&now, path, slice_of_buf(&f->after.content), &e)) {
		struct subject *s = &k->subjects[k->count++];
		s->after.source = TAKE(now, (struct source){ 0 });
		d->size += size;
		if (old->exists)
			source_set(&s->before.source, path, slice_of_buf(&old->content), &e);
	}
}

static void check_start(struct check *k)
{
	static const struct lease_ops ops = { check_on_step, check_on_failed };
	AUTO(strv) struct strv paths = { 0 };
	for (size_t i = 0; i < k->count; i++)
		strv_add(&paths, k->subjects[i].after.source.path);
	struct lease_request request = { k->owner->set.authority, k->program, &paths,
					 .timeout_ms = wait_ms(&k->program) };
	struct err e;
	if (k->overflowed)
		note_unchecked(k, "the files are too many or too large");
	if (!k->count)
		return;
	if ((k->lease = lease_start(&request, &ops, k, &e)))
		k->owner->open++;
	else
		note_unchecked(k, e.msg);
}

struct diagnostics *diagnostics_start(const struct change_set *set, void (*done)(void *data),
				      void *data)
{
	if (!program_for(set->authority->config, "lsp", NULL).entry)
		return NULL;
	struct diagnostics *d = NEW(struct diagnostics);
	*d = (struct diagnostics){ .set = *set, .done = done, .data = data };
	for (size_t i = 0; i < set->count; i++)
		add_file(d, set->files[i]);
	for (size_t i = 0; i < d->count; i++)
		check_start(d->checks[i]);
	if (!d->open)
		diagnostics_close(TAKE(d, NULL));
	return d;
}

void diagnostics_close(struct diagnostics *d)
{
	if (!d)
		return;
	for (size_t i = 0; i < d->count; i++) {
		struct check *k = d->checks[i];
		lease_close(k->lease);
		for (size_t j = 0; j < k->count; j++) {
			drop_findings(&k->subjects[j].before);
			drop_findings(&k->subjects[j].after);
		}
		free(k);
	}
	free(d->checks);
	free(d);
}
