/* A model's answer: server-sent events, read by each provider's decoder. No request is sent. */
#include "tests/fuzz/fuzz.h"

#include "common/net/transfer.h"
#include "common/sse.h"
#include "common/text.h"
#include "daemon/provider/attempt.h"
#include "daemon/provider/surface.h"

#include <uv.h>

enum { EVENT_SIZE_MAX = 1024 };

static const struct transfer_ops *transfer_ops;
static void *transfer_data;

STAND_IN(struct transfer *, transfer_start, UNUSED const struct transfer_request *request,
	 const struct transfer_ops *ops, void *data)
{
	transfer_ops = ops;
	transfer_data = data;
	return NULL;
}

STAND_IN(void, transfer_release, UNUSED struct transfer *t)
{
}

STAND_IN(const char *, transfer_header, UNUSED struct transfer *t, UNUSED const char *name)
{
	return NULL;
}

static struct buf events_of(struct slice left, fuzz_cut *cut)
{
	AUTO(sse) struct sse s = { .max = EVENT_SIZE_MAX };
	struct buf seen = { 0 };
	while (left.size) {
		struct slice piece = cut(&left);
		const char *end = piece.data + piece.size;
		for (enum sse_status status; (status = sse_next(&s, &piece.data, end));) {
			buf_printf(&seen, "%d", status);
			if (status == SSE_TOO_LARGE)
				return seen;
			buf_printf(&seen, "\n%s\n%s\n", buf_str(&s.type), buf_str(&s.id));
			buf_add(&seen, s.data.data, s.data.size);
		}
	}
	return seen;
}

struct answer {
	bool done;
	json_object *message;
	struct err e;
};

static void on_text(void *data, const char *text, size_t size, UNUSED bool reasoning)
{
	REQUIRE(!((struct answer *)data)->done && text_is_valid(text, size));
}

static void on_done(void *data, json_object *take_message, const struct failure *f)
{
	struct answer *a = data;
	REQUIRE(!TAKE(a->done, true) && !take_message != !f);
	a->message = take_message;
	if (f)
		a->e = f->err;
}

static void receive(struct encoder *request, int status, struct slice left, fuzz_cut *cut,
		    struct answer *a)
{
	static const struct attempt_ops ops = { on_text, on_done };
	struct attempt *attempt = attempt_start(request, 0, &ops, a);
	transfer_ops->on_headers(transfer_data, status);
	while (left.size && !a->done) {
		struct slice piece = cut(&left);
		transfer_ops->on_data(transfer_data, piece.data, piece.size);
	}
	if (!a->done)
		transfer_ops->on_done(transfer_data, NULL);
	REQUIRE(a->done);
	attempt_close(attempt);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

/* A message that could not be stored, read again and sent back would end its session for good. */
static void the_history_goes_on(struct encoder *request, json_object *message)
{
	AUTO(json) json_object *stored = require_json(slice_of(json_text(message, NULL)));
	AUTO(buf) struct buf body = { 0 };
	struct err e;
	REQUIRE(encoder_add(request, stored, &e), "%s", e.msg);
	size_t size = encoder_end(request);
	REQUIRE(encoder_read(request, buf_reserve(&body, size), size, 0, &e), "%s", e.msg);
	json_object_put(require_json((struct slice){ body.data, size }));
}

/* Less what is new each time. */
static struct buf outcome_of(const struct model *m, int status, struct slice body, fuzz_cut *cut)
{
	AUTO(encoder) struct encoder request = { .model = m };
	struct answer a = { 0 };
	struct buf seen = { 0 };
	encoder_begin(&request, NULL, NULL);
	receive(&request, status, body, cut, &a);
	if (!a.message) {
		require_reason(&a.e);
		buf_add_str(&seen, a.e.msg);
		return seen;
	}
	the_history_goes_on(&request, a.message);
	json_object_object_del(a.message, "time");
	JSON_EACH (part, json_at(a.message, "parts"))
		json_object_object_del(part, "id");
	buf_add_str(&seen, json_text(a.message, NULL));
	json_object_put(a.message);
	return seen;
}

void fuzz_one(struct slice input)
{
	static const struct surface *const surfaces[] = { &chat_surface, &responses_surface,
							  &messages_surface };
	require_same_bufs(events_of(input, fuzz_whole), events_of(input, fuzz_piece));
	int status = slice_starts(input, "{") ? 400 : 200;
	for (size_t i = 0; i < COUNT(surfaces); i++) {
		struct model m = {
			.name = "p/m", .id = "m", .origin = "o", .surface = surfaces[i]
		};
		m.seal_reasoning = m.openai_transport = fuzz_random(2);
		require_same_bufs(outcome_of(&m, status, input, fuzz_whole),
				  outcome_of(&m, status, input, fuzz_piece));
	}
}
