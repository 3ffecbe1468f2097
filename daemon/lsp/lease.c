/* One call's sole use of a language server, for a limited time. */
#include "daemon/lsp/lease.h"

#include "common/mem.h"

#include <inttypes.h>
#include <sys/param.h>

/* The most changed files that are opened for the server to read again. */
enum { REREAD_MAX = 16 };

struct question {
	struct answer answer;
	struct lease *lease;
	int64_t id; /* 0 once answered */
};

/* What has happened on the disk since the last lease. Found off the loop. */
struct news {
	struct snapshot snapshot;
	json_object *events; /* FileEvent[] */
	struct strv paths;   /* of the same */
	struct source reread[REREAD_MAX];
	size_t reread_count, reread_size;
};

struct lease {
	struct lsp_user user;
	struct lease_request request;
	struct strv subjects;
	const struct lease_ops *ops; /* NULL once closed */
	void *data;
	enum { QUEUED, LOOKING, READY } phase;
	uint64_t began, wake_at;
	int64_t first_version; /* documents of a later version were sent in this lease */
	struct news news;
	struct question **questions;
	size_t question_count, unanswered;
	uv_timer_t timer;
	uv_work_t work;
};

static void lease_on_timer(uv_timer_t *timer);

static uint64_t now(void)
{
	return uv_now(uv_default_loop());
}

static void wake(struct lease *l, uint64_t at)
{
	if (uv_is_active((uv_handle_t *)&l->timer) && l->wake_at <= at)
		return;
	l->wake_at = at;
	uv_timer_start(&l->timer, lease_on_timer, MAX(at, now()) - now(), 0);
}

static bool has_come(struct lease *l, uint64_t time)
{
	if (now() < time)
		wake(l, time);
	return now() >= time;
}

bool lease_spent(struct lease *l, unsigned percent)
{
	return has_come(l, l->began + l->request.timeout_ms * percent / 100);
}

bool lease_diagnosed(struct lease *l, const struct document *doc)
{
	return doc->diagnostics && has_come(l, doc->settled_at);
}

static void lease_on_news(struct lsp_user *u)
{
	wake(OWNER(u, struct lease, user), 0);
}

static void lease_on_close(uv_handle_t *timer)
{
	struct lease *l = OWNER(timer, struct lease, timer);
	for (size_t i = 0; i < l->question_count; i++) {
		drop_json(&l->questions[i]->answer.result);
		free(l->questions[i]->answer.refusal);
		free(l->questions[i]);
	}
	free(l->questions);
	drop_strv(&l->subjects);
	drop_authority(&l->request.authority);
	free(l);
}

void lease_close(struct lease *l)
{
	if (!l)
		return;
	l->ops = NULL;
	if (l->phase == LOOKING)
		return;
	struct jsonrpc *rpc = l->user.server->rpc;
	for (size_t i = 0; rpc && i < l->question_count; i++)
		jsonrpc_cancel(rpc, l->questions[i]->id);
	lsp_leave(&l->user);
	uv_close((uv_handle_t *)&l->timer, lease_on_close);
}

static void lease_on_file_event(void *data, const char *path, enum file_event event)
{
	struct lease *l = data;
	struct news *n = &l->news;
	AUTO(mem) char *uri = lsp_uri_of(path);
	json_set_int(json_push(n->events, json_strings("uri", uri)), "type", event);
	strv_add(&n->paths, path);
	if (event == FILE_DELETED || n->reread_count == REREAD_MAX ||
	    n->reread_size > SOURCE_SIZE_MAX || strv_has(&l->subjects, path) ||
	    !program_serves(&l->request.program, path))
		return;
	struct source *s = &n->reread[n->reread_count];
	source_expose(l->request.authority, path, s);
	n->reread_count += s->path != NULL;
	n->reread_size += s->text.size;
}

static void look_off_loop(uv_work_t *work)
{
	struct lease *l = OWNER(work, struct lease, work);
	l->news.snapshot = snapshot_take(l->request.authority);
	l->news.events = json_object_new_array();
	snapshot_compare(&l->user.server->snapshot, &l->news.snapshot, lease_on_file_event, l);
}

/* An open document hides the disk from the server, so none stays open that may differ from it. */
static void review_documents(const struct lease *l, struct documents *d)
{
	const struct news *n = &l->news;
	for (struct document *doc = TAILQ_FIRST(&d->open), *next; doc; doc = next) {
		next = TAILQ_NEXT(doc, link);
		bool changed = strv_has(&n->paths, doc->path);
		doc->stale |= n->paths.count > changed;
		doc->unsaved |= changed;
		if (!strv_has(&l->subjects, doc->path) &&
		    (doc->unsaved || !snapshot_has(&n->snapshot, doc->path)))
			documents_close(d, doc);
	}
	documents_trim(d);
}

static void tell_news(struct lease *l, struct lsp_server *s)
{
	struct news *n = &l->news;
	l->first_version = s->documents.version;
	review_documents(l, &s->documents);
	if (n->paths.count) {
		json_object *params = json_object_new_object();
		json_set(params, "changes", json_object_get(n->events));
		jsonrpc_notify(s->rpc, "workspace/didChangeWatchedFiles", params);
	}
	/* Some servers index only what they are handed. */
	for (size_t i = 0; i < n->reread_count; i++)
		documents_put(&s->documents, &n->reread[i], true);
}

static void lease_on_looked(uv_work_t *work, UNUSED int status)
{
	struct lease *l = OWNER(work, struct lease, work);
	struct lsp_server *s = l->user.server;
	struct news *n = &l->news;
	if (!s->problem)
		tell_news(l, s);
	drop_snapshot(&s->snapshot);
	s->snapshot = n->snapshot;
	drop_json(&n->events);
	drop_strv(&n->paths);
	for (size_t i = 0; i < n->reread_count; i++)
		drop_source(&n->reread[i]);
	l->phase = READY;
	if (l->ops)
		wake(l, 0);
	else
		lease_close(l);
}

static void time_out(struct lease *l)
{
	AUTO(mem)
	char *why = xformat("it did not answer within %" PRIu64 " ms", l->request.timeout_ms);
	if (l->request.restart_if_mute && l->unanswered)
		lsp_server_stop(l->user.server, why);
	l->ops->on_failed(l->data, why);
}

static void lease_on_timer(uv_timer_t *timer)
{
	struct lease *l = OWNER(timer, struct lease, timer);
	struct lsp_server *s = l->user.server;
	if (!l->ops)
		return;
	if (s->problem) {
		l->ops->on_failed(l->data, s->problem);
	} else if (lease_spent(l, 100)) {
		time_out(l);
	} else if (l->phase == QUEUED && lsp_has_turn(&l->user)) {
		l->phase = LOOKING;
		uv_queue_work(uv_default_loop(), &l->work, look_off_loop, lease_on_looked);
	} else if (l->phase == READY && !l->unanswered) {
		l->ops->on_step(l->data, s);
	}
}

struct lease *lease_start(const struct lease_request *r, const struct lease_ops *ops, void *data,
			  struct err *e)
{
	AUTO(mem) struct lease *l = NEW(struct lease);
	*l = (struct lease){ .user.on_news = lease_on_news,
			     .request = *r,
			     .ops = ops,
			     .data = data,
			     .began = now() };
	if (!lsp_join(&l->user, r->authority, &r->program, e))
		return NULL;
	authority_ref(r->authority);
	strv_extend(&l->subjects, r->subjects->items);
	uv_timer_init(uv_default_loop(), &l->timer);
	wake(l, 0);
	return TAKE(l, NULL);
}

static void question_on_answer(void *data, json_object *result, const struct jsonrpc_error *error)
{
	struct question *q = data;
	q->answer =
		(struct answer){ json_object_get(result), xstrdup(error ? error->message : NULL) };
	q->id = 0;
	q->lease->unanswered--;
	wake(q->lease, 0);
}

const struct answer *lease_ask(struct lease *l, const char *method, json_object *take_params)
{
	struct question *q = *PUSH(l->questions, l->question_count) = NEW(struct question);
	q->lease = l;
	q->id = jsonrpc_call(l->user.server->rpc, method, take_params, 0, question_on_answer, q);
	l->unanswered++;
	return &q->answer;
}

/* The protocol has no receipt for a text, but any answer about it, even a refusal, serves as one.
 */
void lease_await_reading(struct lease *l)
{
	const struct document *doc;
	TAILQ_FOREACH (doc, &l->user.server->documents.open, link)
		if (doc->version > l->first_version)
			lease_ask(l, "textDocument/documentSymbol", document_params(doc->path));
	wake(l, 0);
}
