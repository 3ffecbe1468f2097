/* One call's use of a language server. */
#include "daemon/lsp/visit.h"

#include "common/mem.h"

#include <inttypes.h>
#include <sys/param.h>

/* The most changed files that are opened for the server to read again. */
enum { REREAD_MAX = 16 };

struct question {
	struct answer answer;
	struct visit *visit;
	int64_t id; /* 0 once answered */
};

/* What has happened on the disk since the last visit. Found off the loop. */
struct news {
	struct snapshot snapshot;
	json_object *events; /* FileEvent[] */
	struct strv paths;   /* of the same */
	struct source reread[REREAD_MAX];
	size_t reread_count, reread_size;
};

struct visit {
	struct lsp_user user;
	struct visit_request request;
	struct strv subjects;
	const struct visit_ops *ops; /* NULL once closed */
	void *data;
	enum { QUEUED, LOOKING, READY } phase;
	uint64_t began, wake_at;
	int64_t first_version; /* documents of a later version were sent in this visit */
	struct news news;
	struct question **questions;
	size_t question_count, unanswered;
	uv_timer_t timer;
	uv_work_t work;
};

static void visit_on_timer(uv_timer_t *timer);

static uint64_t now(void)
{
	return uv_now(uv_default_loop());
}

static void wake(struct visit *v, uint64_t at)
{
	if (uv_is_active((uv_handle_t *)&v->timer) && v->wake_at <= at)
		return;
	v->wake_at = at;
	uv_timer_start(&v->timer, visit_on_timer, MAX(at, now()) - now(), 0);
}

static bool has_come(struct visit *v, uint64_t time)
{
	if (now() < time)
		wake(v, time);
	return now() >= time;
}

bool visit_spent(struct visit *v, unsigned percent)
{
	return has_come(v, v->began + v->request.timeout_ms * percent / 100);
}

bool visit_diagnosed(struct visit *v, const struct document *doc)
{
	return doc->diagnostics && has_come(v, doc->settled_at);
}

static void visit_on_news(struct lsp_user *u)
{
	wake(OWNER(u, struct visit, user), 0);
}

static void visit_on_close(uv_handle_t *timer)
{
	struct visit *v = OWNER(timer, struct visit, timer);
	for (size_t i = 0; i < v->question_count; i++) {
		drop_json(&v->questions[i]->answer.result);
		free(v->questions[i]->answer.refusal);
		free(v->questions[i]);
	}
	free(v->questions);
	drop_strv(&v->subjects);
	drop_authority(&v->request.authority);
	free(v);
}

void visit_close(struct visit *v)
{
	if (!v)
		return;
	v->ops = NULL;
	if (v->phase == LOOKING)
		return;
	struct jsonrpc *rpc = v->user.server->rpc;
	for (size_t i = 0; rpc && i < v->question_count; i++)
		jsonrpc_cancel(rpc, v->questions[i]->id);
	lsp_leave(&v->user);
	uv_close((uv_handle_t *)&v->timer, visit_on_close);
}

static void visit_on_file_event(void *data, const char *path, enum file_event event)
{
	struct visit *v = data;
	struct news *n = &v->news;
	AUTO(mem) char *uri = lsp_uri_of(path);
	json_set_int(json_push(n->events, json_strings("uri", uri)), "type", event);
	strv_add(&n->paths, path);
	if (event == FILE_DELETED || n->reread_count == REREAD_MAX ||
	    n->reread_size > SOURCE_SIZE_MAX || strv_has(&v->subjects, path) ||
	    !program_serves(&v->request.program, path))
		return;
	struct source *s = &n->reread[n->reread_count];
	source_expose(v->request.authority, path, s);
	n->reread_count += s->path != NULL;
	n->reread_size += s->text.size;
}

static void look_off_loop(uv_work_t *work)
{
	struct visit *v = OWNER(work, struct visit, work);
	v->news.snapshot = snapshot_take(v->request.authority);
	v->news.events = json_object_new_array();
	snapshot_compare(&v->user.server->snapshot, &v->news.snapshot, visit_on_file_event, v);
}

/* An open document hides the disk from the server, so none stays open that may differ from it. */
static void review_documents(const struct visit *v, struct documents *d)
{
	const struct news *n = &v->news;
	for (struct document *doc = TAILQ_FIRST(&d->open), *next; doc; doc = next) {
		next = TAILQ_NEXT(doc, link);
		bool changed = strv_has(&n->paths, doc->path);
		doc->stale |= n->paths.count > changed;
		doc->unsaved |= changed;
		if (!strv_has(&v->subjects, doc->path) &&
		    (doc->unsaved || !snapshot_has(&n->snapshot, doc->path)))
			documents_close(d, doc);
	}
	documents_trim(d);
}

static void tell_news(struct visit *v, struct lsp_server *s)
{
	struct news *n = &v->news;
	v->first_version = s->documents.version;
	review_documents(v, &s->documents);
	if (n->paths.count) {
		json_object *params = json_object_new_object();
		json_set(params, "changes", json_object_get(n->events));
		jsonrpc_notify(s->rpc, "workspace/didChangeWatchedFiles", params);
	}
	/* Some servers index only what they are handed. */
	for (size_t i = 0; i < n->reread_count; i++)
		documents_put(&s->documents, &n->reread[i], true);
}

static void visit_on_looked(uv_work_t *work, UNUSED int status)
{
	struct visit *v = OWNER(work, struct visit, work);
	struct lsp_server *s = v->user.server;
	struct news *n = &v->news;
	if (!s->problem)
		tell_news(v, s);
	drop_snapshot(&s->snapshot);
	s->snapshot = n->snapshot;
	drop_json(&n->events);
	drop_strv(&n->paths);
	for (size_t i = 0; i < n->reread_count; i++)
		drop_source(&n->reread[i]);
	v->phase = READY;
	if (v->ops)
		wake(v, 0);
	else
		visit_close(v);
}

static void time_out(struct visit *v)
{
	AUTO(mem)
	char *why = xformat("it did not answer within %" PRIu64 " ms", v->request.timeout_ms);
	if (v->request.restart_if_mute && v->unanswered)
		lsp_server_stop(v->user.server, why);
	v->ops->on_failed(v->data, why);
}

static void visit_on_timer(uv_timer_t *timer)
{
	struct visit *v = OWNER(timer, struct visit, timer);
	struct lsp_server *s = v->user.server;
	if (!v->ops)
		return;
	if (s->problem) {
		v->ops->on_failed(v->data, s->problem);
	} else if (visit_spent(v, 100)) {
		time_out(v);
	} else if (v->phase == QUEUED && lsp_has_turn(&v->user)) {
		v->phase = LOOKING;
		uv_queue_work(uv_default_loop(), &v->work, look_off_loop, visit_on_looked);
	} else if (v->phase == READY && !v->unanswered) {
		v->ops->on_step(v->data, s);
	}
}

struct visit *visit_start(const struct visit_request *r, const struct visit_ops *ops, void *data,
			  struct err *e)
{
	AUTO(mem) struct visit *v = NEW(struct visit);
	*v = (struct visit){ .user.on_news = visit_on_news,
			     .request = *r,
			     .ops = ops,
			     .data = data,
			     .began = now() };
	if (!lsp_join(&v->user, r->authority, &r->program, e))
		return NULL;
	authority_ref(r->authority);
	strv_extend(&v->subjects, r->subjects->items);
	uv_timer_init(uv_default_loop(), &v->timer);
	wake(v, 0);
	return TAKE(v, NULL);
}

static void question_on_answer(void *data, json_object *result, const struct jsonrpc_error *error)
{
	struct question *q = data;
	q->answer =
		(struct answer){ json_object_get(result), xstrdup(error ? error->message : NULL) };
	q->id = 0;
	q->visit->unanswered--;
	wake(q->visit, 0);
}

const struct answer *visit_ask(struct visit *v, const char *method, json_object *take_params)
{
	struct question *q = *PUSH(v->questions, v->question_count) = NEW(struct question);
	q->visit = v;
	q->id = jsonrpc_call(v->user.server->rpc, method, take_params, 0, question_on_answer, q);
	v->unanswered++;
	return &q->answer;
}

/* The protocol has no receipt for a text, but any answer about it, even a refusal, serves as one.
 */
void visit_await_reading(struct visit *v)
{
	const struct document *doc;
	TAILQ_FOREACH (doc, &v->user.server->documents.open, link)
		if (doc->version > v->first_version)
			visit_ask(v, "textDocument/documentSymbol", document_params(doc->path));
	wake(v, 0);
}
