/* Routes that give a session work, wait for it, or change how it works. */
#include "common/image.h"
#include "common/mem.h"
#include "daemon/agent/leftovers.h"
#include "daemon/agent/turn.h"
#include "daemon/call/background.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/provider/provider.h"
#include "daemon/store/events.h"
#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

/* A request that lasts as long as something in its session does. */
struct follower {
	struct request *request; /* NULL once the client has left */
	struct id session, prompt;
	int64_t cursor;
	struct session_waiter waiter;
	/* A turn does not wait for the disk, as its stream does: these previews came in between. */
	struct event_watcher watcher;
	struct strv early;
};

static struct follower *follow(struct request *r, void (*on_gone)(void *))
{
	struct follower *f = r->data = NEW(struct follower);
	*f = (struct follower){ .request = r, .session = id_from(r->ids[0]) };
	r->on_gone = on_gone;
	return f;
}

static json_object *text_part(json_object *text)
{
	json_object *part = json_strings("type", "text");
	json_set(part, "text",
		 json_new_text(json_object_get_string(text), json_object_get_string_len(text)));
	return part;
}

/* An image's bytes decide its type: one that the provider refuses would fail every later turn. */
static json_object *part_from(json_object *given)
{
	const char *type = json_str(given, "type"), *text = json_str(given, "text");
	const char *data = json_str(given, "data");
	AUTO(buf) struct buf bytes = { 0 };
	if (str_eq(type, "text") && text)
		return text_part(json_at(given, "text"));
	if (str_eq(type, "image") && data && image_decode(data, &bytes) && bytes.size <= IMAGE_MAX)
		return image_part(bytes.data, bytes.size);
	return NULL;
}

static bool read_message(json_object *prompt, json_object **out, struct err *e)
{
	AUTO(json) json_object *message = json_strings("role", "user");
	json_object *parts = json_set(message, "parts", json_object_new_array());
	const char *text = json_str(prompt, "text");
	if (text && *text)
		json_push(parts, text_part(json_at(prompt, "text")));
	JSON_EACH (given, json_at(prompt, "parts"))
		if (!json_push(parts, part_from(given)))
			return fail(
				e, ERR_INVALID, 0,
				"a part must be {type: \"text\", text} or {type: \"image\", data}, with a "
				"PNG, JPEG, GIF or WebP image of up to %d KiB in base64",
				IMAGE_MAX >> 10);
	if (!json_count(parts))
		return fail(e, ERR_INVALID, 0,
			    "the prompt is empty; send {\"prompt\": {\"text\": \"...\"}}");
	*out = TAKE(message, NULL);
	return true;
}

/* Refuses at once what would fail the turn before it began. NULL names stand for the session's. */
static bool check_choice(const struct stored_session *session, const struct invocation *i,
			 const char *agent, const char *model, struct err *e)
{
	AUTO(config) struct config *config = NULL;
	AUTO(model) struct model *resolved = NULL;
	const struct contract *contract;
	return config_load(i, &config, e) &&
	       contract_find(config, agent ?: session->agent, &contract, e) &&
	       model_resolve(config, i, session_model(session, contract, model), &resolved, e);
}

static bool submit(struct request *r, struct prompt *p, int64_t *cursor, struct err *e)
{
	AUTO(json) json_object *message = NULL;
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *agent, *model;
	if ((p->delivery != DELIVER_COMPACT &&
	     !read_message(json_at(r->body, "prompt"), &message, e)) ||
	    !member_string(r->body, "agent", NAME_MAX_BYTES, &agent, e) ||
	    !member_string(r->body, "model", NAME_MAX_BYTES, &model, e) ||
	    !request_asker(r, &p->asker, e) || !request_work(r, &invocation, e))
		return false;
	if (!check_choice(&r->session, invocation, agent, model, e))
		return false;
	p->invocation = invocation;
	p->agent = (char *)agent;
	p->model = (char *)model;
	return session_submit(p, message, cursor, e);
}

bool route_prompt(struct request *r, struct err *e)
{
	const char *delivery = json_str(r->body, "delivery");
	struct prompt p = { .delivery = str_eq(delivery, "steer") ? DELIVER_STEER : DELIVER_QUEUE };
	if (json_at(r->body, "delivery") && p.delivery == DELIVER_QUEUE &&
	    !str_eq(delivery, "queue"))
		return fail(e, ERR_INVALID, 0, "\"delivery\" must be \"queue\" or \"steer\"");
	int64_t cursor;
	return submit(r, &p, &cursor, e) &&
	       request_reply_synced(r, json_strings("promptID", p.id.text));
}

/* Frees the follower once both the sync and the client are through with it. */
static void run_on_gone(void *data)
{
	struct follower *f = data;
	f->request = NULL;
	session_withdraw(f->session.text, f->prompt.text);
	if (!f->cursor)
		free(f);
}

static void run_on_append(struct event_watcher *w, UNUSED bool routine)
{
	drop_strv(&OWNER(w, struct follower, watcher)->early);
}

static void run_on_preview(struct event_watcher *w, const struct event *event)
{
	strv_add(&OWNER(w, struct follower, watcher)->early, event->text);
}

static void run_on_synced(void *data, const struct err *failure)
{
	struct follower *f = data;
	AUTO(strv) struct strv early = TAKE(f->early, (struct strv){ 0 });
	event_unwatch(&f->watcher);
	if (f->request && failure)
		request_fail(TAKE(f->request, NULL), failure);
	if (f->request)
		request_stream_events(f->request, f->session.text, f->cursor - 1);
	for (size_t i = 0; f->request && i < early.count; i++)
		request_add_preview(f->request, f->session.text, early.items[i]);
	f->cursor = 0;
	if (!f->request)
		run_on_gone(f);
}

bool route_run(struct request *r, struct err *e)
{
	struct prompt p = { .delivery = DELIVER_QUEUE };
	int64_t cursor;
	if (!submit(r, &p, &cursor, e))
		return false;
	struct follower *f = follow(r, run_on_gone);
	f->prompt = p.id;
	f->cursor = cursor;
	f->watcher = (struct event_watcher){ .session = f->session.text,
					     .on_append = run_on_append,
					     .on_preview = run_on_preview };
	event_watch(&f->watcher);
	store_sync(run_on_synced, f);
	return true;
}

static void wait_on_gone(void *data)
{
	AUTO(mem) struct follower *f = data;
	session_unwait(&f->waiter);
}

/* The answer is the last turn.finished; a compaction's failure is the request's own. */
static void wait_on_idle(struct session_waiter *w)
{
	AUTO(mem) struct follower *f = OWNER(w, struct follower, waiter);
	struct err e;
	if (!leftovers_close(f->session.text, &e)) {
		request_fail(f->request, &e);
		return;
	}
	AUTO(json) json_object *end = messages_last_event(f->session.text, "turn.finished");
	json_object *error = json_at(end, "error");
	if (error && str_eq(json_str(end, "promptID"), f->prompt.text)) {
		err_set(&e, err_kind_of(json_str(error, "code")), 0, "%s",
			json_str(error, "message"));
		request_fail(f->request, &e);
		return;
	}
	json_object *data = json_strings("status", "idle");
	json_set(data, "turn", TAKE(end, NULL));
	request_reply(f->request, data);
}

static bool reply_when_idle(struct request *r, const char *prompt)
{
	struct follower *f = follow(r, wait_on_gone);
	f->prompt = id_from(prompt);
	f->waiter.on_idle = wait_on_idle;
	if (!session_wait(r->ids[0], &f->waiter))
		wait_on_idle(&f->waiter);
	return true;
}

bool route_wait(struct request *r, UNUSED struct err *e)
{
	return reply_when_idle(r, NULL);
}

bool route_compact(struct request *r, struct err *e)
{
	struct prompt p = { .delivery = DELIVER_COMPACT };
	int64_t cursor;
	return submit(r, &p, &cursor, e) && reply_when_idle(r, p.id.text);
}

bool route_interrupt(struct request *r, UNUSED struct err *e)
{
	json_object *data = json_object_new_object();
	const char *prompt = json_str(r->body, "promptID");
	bool meant = !prompt || str_eq(sessions_turn(r->ids[0]).text, prompt);
	json_set_bool(data, "interrupted", meant && session_working(r->ids[0]));
	if (meant)
		session_interrupt(r->ids[0]);
	if (json_flag(r->body, "background"))
		background_cancel(r->ids[0], 0);
	return request_reply(r, data);
}

static bool switch_to(const char *session, const char *agent, const char *model, struct err *e)
{
	store_begin();
	sessions_select(session, agent, model);
	if (!store_commit(e))
		return false;
	session_reconfigure(session, agent);
	return true;
}

static bool read_name(struct request *r, const char *key, const char **out, struct err *e)
{
	return member_string(r->body, key, NAME_MAX_BYTES, out, e) &&
	       (*out || fail(e, ERR_INVALID, 0, "send {\"%s\": \"NAME\"}", key));
}

bool route_model(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *model;
	return read_name(r, "model", &model, e) && request_work(r, &invocation, e) &&
	       check_choice(&r->session, invocation, NULL, model, e) &&
	       switch_to(r->ids[0], NULL, model, e) &&
	       request_reply(r, json_strings("model", model));
}

static bool switch_agent(struct request *r, struct authority *a, struct err *e)
{
	if (!turn_possible(a, e) || !switch_to(r->ids[0], a->contract->name, NULL, e)) {
		turn_warn(r->ids[0], e->msg);
		return false;
	}
	json_object *result = json_strings("agent", a->contract->name);
	json_set(result, "sandbox", resolution_json(&a->resolution));
	return request_reply(r, result);
}

bool route_agent(struct request *r, struct err *e)
{
	struct authority_request what = { 0 };
	return read_name(r, "agent", &what.agent, e) &&
	       request_load_authority(r, NULL, what, switch_agent, e);
}
