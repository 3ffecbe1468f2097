/* One request to a model, and the reading of its stream. */
#include "daemon/provider/attempt.h"

#include "common/mem.h"
#include "common/net/transfer.h"
#include "common/sse.h"
#include "common/text.h"
#include "daemon/provider/surface.h"

#include <sys/param.h>
#include <uv.h>

enum {
	ERROR_BODY_MAX = 64 * 1024,
	/* How long to wait for what may follow a finish reason or an error status. */
	LAST_WORDS_MS = 2000,
};

struct attempt {
	uv_timer_t timer;
	const struct encoder *request;
	const struct model *model;
	const struct attempt_ops *ops; /* NULL once it has ended */
	void *data;
	struct transfer *transfer;

	uint64_t patience_ends; /* on the loop's clock; 0 if nothing is waited for */
	const char *awaited;	/* what the timer waits for */
	int status;
	bool streaming;	 /* an event has come */
	struct buf body; /* until then, the start of the answer */
	struct sse stream;
	struct reply reply;
};

static void end(struct attempt *a, json_object *take_message, const struct failure *f)
{
	uv_timer_stop(&a->timer);
	if (take_message)
		transfer_release(TAKE(a->transfer, NULL));
	else
		transfer_close(TAKE(a->transfer, NULL));
	TAKE(a->ops, NULL)->on_done(a->data, take_message, f);
}

static void give_up(struct attempt *a, bool passing, const char *why)
{
	struct failure f = { .passing = passing, .retry_after_ms = -1 };
	AUTO(buf) struct buf safe = { 0 };
	model_redact(a->model, why, &safe);
	err_set(&f.err, ERR_PROVIDER, 0, "%s at %s: %s", a->model->name, a->model->origin,
		buf_str(&safe));
	end(a, NULL, &f);
}

static void refused(struct attempt *a, const char *body)
{
	struct failure f;
	AUTO(mem) char *milliseconds = xstrdup(transfer_header(a->transfer, "retry-after-ms"));
	failure_read(&f, a->model, a->status, body);
	if (a->status != 200 && str_eq(transfer_header(a->transfer, "x-should-retry"), "false"))
		f.passing = false;
	f.retry_after_ms =
		failure_retry_after(milliseconds, transfer_header(a->transfer, "retry-after"));
	end(a, NULL, &f);
}

/* Sends on what has come since the last time, in whole characters unless the reply is over. */
static void preview(struct attempt *a, bool over)
{
	for (size_t i = 0; i < a->reply.count && a->ops; i++) {
		struct block *b = &a->reply.blocks[i];
		size_t whole = over ? b->text.size : text_whole(b->text.data, b->text.size);
		if ((b->kind != BLOCK_TEXT && b->kind != BLOCK_REASONING) || whole <= b->shown)
			continue;
		AUTO(buf) struct buf text = { 0 };
		text_add_valid(&text, b->text.data + b->shown, whole - b->shown);
		b->shown = whole;
		a->ops->on_text(a->data, text.data, text.size, b->kind == BLOCK_REASONING);
	}
}

static bool is_whole(const struct attempt *a)
{
	const struct reply *r = &a->reply;
	if (a->model->surface->ends_loosely)
		return r->finish || (r->ended && r->count);
	return r->finish && r->ended;
}

static void finish(struct attempt *a)
{
	preview(a, true);
	if (!a->ops)
		return;
	if (a->reply.finish == FINISH_FILTERED)
		give_up(a, false, "the provider's content filter stopped the reply");
	else if (!is_whole(a))
		give_up(a, true, "the stream ended before the reply did");
	else
		end(a, reply_message(&a->reply, a->model), NULL);
}

static void on_silence(uv_timer_t *timer)
{
	struct attempt *a = timer->data;
	if (a->status && a->status != 200)
		refused(a, buf_str(&a->body));
	else if (is_whole(a))
		finish(a);
	else
		give_up(a, true, a->awaited);
}

/* A limit of 0 is none. */
static void await(struct attempt *a, int64_t limit_ms, const char *complaint)
{
	uint64_t now = uv_now(a->timer.loop);
	int64_t patience_ms = a->patience_ends > now ? (int64_t)(a->patience_ends - now) : 1;
	a->awaited = complaint;
	if (a->patience_ends && (!limit_ms || patience_ms < limit_ms)) {
		limit_ms = patience_ms;
		a->awaited = "timed out: no reply began within retry.recovery_window_ms";
	}
	if (limit_ms)
		uv_timer_start(&a->timer, on_silence, limit_ms, 0);
	else
		uv_timer_stop(&a->timer);
}

static void await_progress(struct attempt *a)
{
	int64_t limit_ms = a->model->chunk_timeout_ms;
	if (a->status != 200 || is_whole(a))
		limit_ms = MIN(limit_ms ?: LAST_WORDS_MS, LAST_WORDS_MS);
	await(a, limit_ms, "timed out: the reply made no progress within chunkTimeout");
}

static void take_event(struct attempt *a)
{
	AUTO(json) json_object *event = NULL;
	const char *data = buf_str(&a->stream.data), *name = buf_str(&a->stream.type);
	struct err e;
	a->streaming = true;
	if (str_after(data, "[DONE]")) {
		a->reply.ended = true;
		return;
	}
	bool parsed = json_parse(data, a->stream.data.size, &event, &e);
	const char *type = json_str(event, "type") ?: name;
	if (str_eq(type, "error") || failure_in(event))
		refused(a, data);
	else if (parsed)
		a->model->surface->decode(&a->reply, type, event);
	else if (*data == '{') /* other text is a keep-alive; this would have held content */
		give_up(a, true, "the stream held an event that is not valid JSON");
}

static void take_bytes(struct attempt *a, const char *at, size_t size)
{
	const char *stop = at + size;
	size_t progress = a->reply.size + a->reply.finish;
	for (enum sse_status status; a->ops && (status = sse_next(&a->stream, &at, stop));) {
		if (status == SSE_EVENT)
			take_event(a);
		if (!a->ops)
			return;
		if (status == SSE_TOO_LARGE || reply_is_too_large(&a->reply))
			give_up(a, false, "the reply is larger than 32 MiB or 4096 blocks");
		else if (a->reply.error)
			refused(a, json_text(a->reply.error, NULL));
		else if (a->reply.ended)
			finish(a);
	}
	if (a->ops && a->reply.size + a->reply.finish != progress) {
		a->patience_ends = 0;
		await_progress(a);
		preview(a, false);
	}
}

static bool read_body(void *data, char *to, size_t size, uint64_t offset, struct err *e)
{
	return encoder_read(((struct attempt *)data)->request, to, size, offset, e);
}

static void on_headers(void *data, int status)
{
	struct attempt *a = data;
	a->status = status;
	await_progress(a);
}

static void on_data(void *data, const char *bytes, size_t size)
{
	struct attempt *a = data;
	if (a->status == 200)
		take_bytes(a, bytes, size);
	if (!a->streaming)
		buf_add(&a->body, bytes, MIN(size, ERROR_BODY_MAX - a->body.size));
}

static bool is_error(const struct buf *body)
{
	AUTO(json) json_object *root = NULL;
	struct err e;
	return json_parse(body->data, body->size, &root, &e) && failure_in(root);
}

static void on_transferred(void *data, const struct err *e)
{
	struct attempt *a = data;
	/* The last event may lack its blank line. */
	if (a->status == 200 && !e)
		take_bytes(a, "\n\n", 2);
	if (!a->ops)
		return;
	const char *type = transfer_header(a->transfer, "content-type");
	if ((a->status && a->status != 200) || (!a->streaming && is_error(&a->body)))
		refused(a, buf_str(&a->body));
	else if (e && !is_whole(a))
		give_up(a, e->kind == ERR_IO, e->msg);
	else if (!a->streaming && a->body.size && type && !strcasestr(type, "event-stream"))
		give_up(a, false, "the answer is not an event stream; check baseURL and surface");
	else
		finish(a);
}

struct attempt *attempt_start(struct encoder *request, int64_t patience_ms,
			      const struct attempt_ops *ops, void *data)
{
	static const struct transfer_ops transfer_ops = { .read_body = read_body,
							  .on_headers = on_headers,
							  .on_data = on_data,
							  .on_done = on_transferred };
	const struct model *m = request->model;
	struct attempt *a = NEW(struct attempt);
	*a = (struct attempt){ .request = request, .model = m, .ops = ops, .data = data };
	a->stream.max = REPLY_SIZE_MAX;
	uv_timer_init(uv_default_loop(), &a->timer);
	a->timer.data = a;
	struct transfer_request sent = { .url = m->url,
					 .headers = &m->headers,
					 .env = &m->env,
					 .body_size = encoder_end(request),
					 .timeout_ms = m->timeout_ms };
	a->transfer = transfer_start(&sent, &transfer_ops, a);
	uv_update_time(a->timer.loop);
	a->patience_ends = patience_ms ? uv_now(a->timer.loop) + patience_ms : 0;
	await(a, m->header_timeout_ms, "timed out: no answer within headerTimeout");
	return a;
}

static void on_close(uv_handle_t *timer)
{
	struct attempt *a = timer->data;
	drop_buf(&a->body);
	drop_sse(&a->stream);
	drop_reply(&a->reply);
	free(a);
}

void attempt_close(struct attempt *a)
{
	if (!a)
		return;
	a->ops = NULL;
	transfer_close(TAKE(a->transfer, NULL));
	uv_close((uv_handle_t *)&a->timer, on_close);
}
