/* A history on its way to a model: taking messages in, and trying until a reply is whole. */
#include "common/id.h"
#include "common/mem.h"
#include "daemon/provider/attempt.h"

#include <sys/param.h>
#include <uv.h>

enum {
	/* How much of a history is taken in before the loop gets a turn. */
	SLICE_SIZE = 512 * 1024,
	SLICE_MESSAGES = 256,
	BACKOFF_FIRST_MS = 500,
	BACKOFF_MAX_MS = 30000,
};

struct conversation {
	uv_idle_t intake;
	uv_timer_t pause;
	struct model *model;
	char *system;
	json_object *tools;
	history_next_fn *next;
	void *history;
	struct secrets *secrets;
	int64_t cursor;
	struct encoder request; /* empty when the history must be taken in from its start */

	/* The reply in progress. */
	const struct reply_ops *ops;
	void *data;
	struct attempt *attempt;
	int64_t failures;
	uint64_t window_ends; /* on the loop's clock, from the first failure on */
	unsigned quirks_tried;
	struct err intake_error;
};

static void on_intake(uv_idle_t *intake);

static void conclude(struct conversation *c, json_object *take_message, const struct err *e)
{
	TAKE(c->ops, NULL)->on_done(c->data, take_message, e);
}

static void on_text(void *data, const char *text, size_t size, bool reasoning)
{
	struct conversation *c = data;
	if (c->ops->on_text)
		c->ops->on_text(c->data, text, size, reasoning);
}

static void on_paused(uv_timer_t *pause)
{
	uv_idle_start(&OWNER(pause, struct conversation, pause)->intake, on_intake);
}

/* What the user should know that a quirk gives up; NULL if nothing. */
static const char *loss_of(unsigned quirk)
{
	if (quirk == QUIRK_NO_REASONING)
		return "reasoning, which needs \"surface\": \"responses\"";
	return quirk == QUIRK_NO_IMAGES ? "images" : NULL;
}

static void retry(struct conversation *c, const struct failure *f, int64_t delay_ms)
{
	uv_timer_start(&c->pause, on_paused, delay_ms, 0);
	if (loss_of(f->quirk) && c->ops->on_warning) {
		AUTO(mem)
		char *warning = xformat("going on without %s: %s", loss_of(f->quirk), f->err.msg);
		c->ops->on_warning(c->data, warning);
	}
	if (c->ops->on_retry)
		c->ops->on_retry(c->data, f->err.msg, delay_ms);
}

/* Whether there is a way to put the request that has not been tried. */
static bool adapt(struct conversation *c, unsigned quirk)
{
	if (!quirk || (c->quirks_tried | c->request.quirks) & quirk)
		return false;
	c->quirks_tried |= quirk;
	if (quirk != QUIRK_STALE_SEALS)
		c->request.quirks |= quirk;
	else if (c->request.oldest_seal)
		c->request.seals_refused = c->request.newest_seal;
	else
		return false;
	drop_encoder(&c->request);
	return true;
}

/* The wait doubles with each failure. A random part of it, up to half, is left out, so that
 * sessions which failed together do not retry together. */
static int64_t backoff_ms(int64_t failures)
{
	int64_t full = MIN((int64_t)BACKOFF_FIRST_MS << MIN(failures - 1, 16), BACKOFF_MAX_MS);
	return full - arc4random_uniform(full / 2);
}

static void recover(struct conversation *c, const struct failure *f)
{
	uint64_t now = uv_now(c->pause.loop);
	if (c->failures++ == 0)
		c->window_ends = now + c->model->recovery_window_ms;
	int64_t delay_ms = f->retry_after_ms >= 0 ? f->retry_after_ms : backoff_ms(c->failures);
	bool in_time = now + delay_ms < c->window_ends;
	if (in_time && c->failures < c->model->attempts_max) {
		retry(c, f, delay_ms);
		return;
	}
	struct err e = f->err;
	if (!in_time && f->retry_after_ms > 0)
		err_set(&e, e.kind, 0, "%s; it asks for a wait of %jd s", f->err.msg,
			(intmax_t)howmany(delay_ms, 1000));
	else if (c->failures > 1)
		err_set(&e, e.kind, 0, "%s; gave up after %jd attempts", f->err.msg,
			(intmax_t)c->failures);
	conclude(c, NULL, &e);
}

static void on_attempted(void *data, json_object *take_message, const struct failure *f)
{
	struct conversation *c = data;
	attempt_close(TAKE(c->attempt, NULL));
	/* The refusal of sealed reasoning is stored with the reply, or each later turn would meet
	 * it again. */
	if (take_message && c->quirks_tried & QUIRK_STALE_SEALS)
		json_set_int(json_at(take_message, "wire"), "sealsRefused",
			     c->request.seals_refused);
	if (take_message)
		conclude(c, take_message, NULL);
	else if (adapt(c, f->quirk))
		retry(c, f, 0);
	else if (f->passing)
		recover(c, f);
	else
		conclude(c, NULL, &f->err);
}

static void send_request(struct conversation *c)
{
	static const struct attempt_ops ops = { .on_text = on_text, .on_done = on_attempted };
	int64_t left_ms = (int64_t)(c->window_ends - uv_now(c->pause.loop));
	c->attempt = attempt_start(&c->request, c->failures ? MAX(left_ms, 1) : 0, &ops, c);
}

/* Reasoning that a provider has signed must go back to it as it came, and goes to no other. */
void message_mask(const struct secrets *s, json_object *message)
{
	JSON_EACH (part, json_flag(message, "cleared") ? NULL : json_at(message, "parts")) {
		if (!json_at(json_at(part, "wire"), "signature"))
			mask_json(s, json_at(part, "text"));
		mask_json(s, json_at(part, "input"));
	}
}

/* The tools are masked in a copy, since an MCP server's schemas are shared. */
static void begin_request(struct conversation *c)
{
	AUTO(buf) struct buf system = { 0 };
	AUTO(json) json_object *tools = NULL;
	struct slice plain = slice_of(c->system);
	mask_range(c->secrets, plain, 0, plain.size, &system);
	if (c->tools && json_object_deep_copy(c->tools, &tools, NULL) < 0)
		abort();
	mask_json(c->secrets, tools);
	c->cursor = 0;
	encoder_begin(&c->request, buf_str(&system), tools);
}

static bool add_message(struct conversation *c, json_object *message)
{
	message_mask(c->secrets, message);
	return encoder_add(&c->request, message, &c->intake_error);
}

/* Takes in one slice, and sends the request if that was the last. False if more is to do. */
static bool take_slice(struct conversation *c)
{
	struct encoder *request = &c->request;
	if (!spill_size(&request->spill))
		begin_request(c);
	uint64_t full = spill_size(&request->spill) + SLICE_SIZE;
	for (int count = 0; count < SLICE_MESSAGES && spill_size(&request->spill) < full; count++) {
		AUTO(json) json_object *message = NULL;
		if (!c->next(c->history, &c->cursor, &message, &c->intake_error) ||
		    (message && !add_message(c, message))) {
			drop_encoder(request);
			return false;
		}
		if (message)
			continue;
		if (encoder_is_stale(request)) {
			drop_encoder(request);
			return false;
		}
		send_request(c);
		return true;
	}
	return false;
}

static void on_intake(uv_idle_t *intake)
{
	struct conversation *c = OWNER(intake, struct conversation, intake);
	if (c->intake_error.kind) {
		struct err e = c->intake_error;
		uv_idle_stop(intake);
		conclude(c, NULL, &e);
	} else if (take_slice(c)) {
		uv_idle_stop(intake);
	}
}

void conversation_reply(struct conversation *c, struct secrets *s, const struct reply_ops *ops,
			void *data)
{
	drop_secrets(&c->secrets);
	c->secrets = secrets_ref(s);
	c->ops = ops;
	c->data = data;
	c->failures = 0;
	c->quirks_tried = 0;
	c->intake_error.kind = 0;
	if (c->model->sealed_age_max_ms)
		c->request.seals_expired = now_ms() - c->model->sealed_age_max_ms;
	if (!take_slice(c))
		uv_idle_start(&c->intake, on_intake);
}

struct conversation *conversation_new(struct model *m, const char *system, json_object *tools,
				      history_next_fn *next, void *data)
{
	struct conversation *c = NEW(struct conversation);
	c->request.model = c->model = model_ref(m);
	c->system = xstrdup(system);
	c->tools = json_object_get(tools);
	c->next = next;
	c->history = data;
	uv_idle_init(uv_default_loop(), &c->intake);
	uv_timer_init(uv_default_loop(), &c->pause);
	return c;
}

static void on_pause_close(uv_handle_t *pause)
{
	free(OWNER(pause, struct conversation, pause));
}

static void on_intake_close(uv_handle_t *intake)
{
	uv_close((uv_handle_t *)&OWNER(intake, struct conversation, intake)->pause, on_pause_close);
}

void conversation_free(struct conversation *c)
{
	if (!c)
		return;
	attempt_close(c->attempt);
	drop_encoder(&c->request);
	drop_model(&c->model);
	drop_json(&c->tools);
	drop_secrets(&c->secrets);
	free(c->system);
	uv_timer_stop(&c->pause);
	uv_close((uv_handle_t *)&c->intake, on_intake_close);
}
