/* Following a session. */
#include "client/terminal/follow.h"

#include "client/terminal/asks.h"
#include "common/mem.h"

#include <sys/param.h>

/* Joining shows this many of the latest events, so it costs the same for any session. */
#define HISTORY_EVENTS "300"

enum { RETRY_MS = 200, RETRY_MAX_MS = 2000 };
/* A stream has a heartbeat every ten seconds. */
enum { SILENCE_MS = 25000 };

static void synchronize(struct app *app, bool passive);

static void close_link(struct app *app)
{
	app_cancel_calls(app, true);
	app->link.refreshing = false;
	uv_timer_stop(&app->link.watchdog);
	if (app->link.stream)
		api_close(TAKE(app->link.stream, NULL));
}

static void set_turn(struct app *app, json_object *turn)
{
	json_object_put(TAKE(app->turn, json_object_get(turn)));
}

void follow_leave(struct app *app)
{
	app_cancel_calls(app, false);
	close_link(app);
	uv_timer_stop(&app->link.retry);
	free(TAKE(app->link.cursor, NULL));
	app->link.snapshot = app->link.failures = 0;
	app->link.joining = false;
	set_turn(app, NULL);
	asks_clear(app);
	json_object_put(TAKE(app->outbox, json_object_new_array()));
	drop_json(&app->session);
	transcript_restart(&app->transcript);
}

static void on_gone(struct app *app)
{
	follow_leave(app);
	transcript_note(&app->transcript, "The session was deleted. A prompt starts a new one.");
}

/* A daemon that left while all was quiet was meant to. One that left a turn open is started again,
 * to put that in order. */
static void link_on_retry(uv_timer_t *timer)
{
	struct app *app = OWNER(timer, struct app, link.retry);
	synchronize(app, !app->turn || app->link.failures > 1);
}

static void link_on_failure(struct app *app, const struct err *e, UNUSED json_object *body)
{
	if (e && e->kind == ERR_NOT_FOUND && !e->sys) /* the daemon's own word */
		return on_gone(app);
	if (e && (TAKE(app->link.joining, false) || e->kind == ERR_DENIED))
		transcript_warn(&app->transcript, e->msg);
	close_link(app);
	drop_http(&app->api.idle); /* these went the same way */
	drop_http(&app->passive.idle);
	app->link.failures++;
	uv_timer_start(&app->link.retry, link_on_retry,
		       MIN((uint64_t)RETRY_MS * app->link.failures, RETRY_MAX_MS), 0);
}

static void link_on_watchdog(uv_timer_t *timer)
{
	static const struct err silent = { ERR_IO, .msg = "the server does not answer" };
	struct app *app = OWNER(timer, struct app, link.watchdog);
	uint64_t quiet = app->link.stream ? uv_now(timer->loop) - api_heard_ms(app->link.stream)
					  : SILENCE_MS;
	if (quiet < SILENCE_MS)
		uv_timer_start(timer, link_on_watchdog, SILENCE_MS - quiet, 0);
	else
		link_on_failure(app, &silent, NULL);
}

/* A network, or a proxy on it, can fall silent without closing anything. */
static void watch_link(struct app *app)
{
	if (app->url)
		uv_timer_start(&app->link.watchdog, link_on_watchdog, SILENCE_MS, 0);
}

void follow_hurry(struct app *app)
{
	if (uv_is_active((uv_handle_t *)&app->link.retry))
		uv_timer_start(&app->link.retry, link_on_retry, RETRY_MS, 0);
}

static void on_preflight(struct app *app, json_object *reply, UNUSED json_object *body)
{
	app_adopt_preflight(app, json_at(reply, "data"));
}

static void ignore_failure(UNUSED struct app *app, UNUSED const struct err *e,
			   UNUSED json_object *body)
{
}

static void adopt_session(struct app *app, json_object *session)
{
	bool switched = !str_eq(json_str(session, "agent"), json_str(app->session, "agent")) ||
			!str_eq(json_str(session, "model"), json_str(app->session, "model"));
	if (!json_str(session, "id"))
		return;
	json_object_put(TAKE(app->session, json_object_get(session)));
	if (!switched)
		return;
	struct app_call c = app_preflight(app, NULL, NULL);
	c.passive = true;
	c.on_reply = on_preflight;
	c.on_failure = ignore_failure;
	app_call(app, c);
}

static void refresh(struct app *app);

static void refresh_on_failure(struct app *app, UNUSED const struct err *e,
			       UNUSED json_object *body)
{
	app->link.refreshing = false;
}

static void refresh_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	app->link.refreshing = false;
	adopt_session(app, json_at(reply, "data"));
	if (app->link.stale)
		refresh(app);
}

/* Reads the session anew: its cost and context change with no event of their own. */
static void refresh(struct app *app)
{
	app->link.stale = app->link.refreshing;
	if (!TAKE(app->link.refreshing, true))
		app_call(app, (struct app_call){ "", .aside = true, .passive = true,
						 .on_reply = refresh_on_reply,
						 .on_failure = refresh_on_failure });
}

static void mark_delivered(struct app *app, json_object *parts)
{
	const char *text =
		json_count(parts) ? json_str(json_object_array_get_idx(parts, 0), "text") : NULL;
	JSON_EACH (prompt, app->outbox)
		if (str_eq(json_str(json_at(prompt, "prompt"), "text"), text)) {
			json_object_array_del_idx(app->outbox, prompt_index, 1);
			return;
		}
}

static void on_news(struct app *app, const struct session_event *ev)
{
	if (ev->kind == EVENT_TURN_STARTED || ev->kind == EVENT_TURN_FINISHED)
		set_turn(app, ev->kind == EVENT_TURN_STARTED ? ev->data : NULL);
	if (ev->kind == EVENT_TURN_FINISHED || ev->kind == EVENT_SESSION_UPDATED ||
	    ev->kind == EVENT_REPLY)
		refresh(app);
	asks_event(app, ev);
}

static void stream_on_event(void *data, json_object *event, const char *cursor)
{
	struct app *app = data;
	AUTO(session_event) struct session_event ev = event_decode(event);
	if (ev.kind == EVENT_SESSION_DELETED)
		return on_gone(app);
	if (!app->link.cursor && ev.kind != EVENT_SESSION_CREATED)
		transcript_note(&app->transcript,
				"Earlier messages are left out; `zuno session show` prints all.");
	if (*cursor)
		free(TAKE(app->link.cursor, xstrdup(cursor)));
	if (ev.kind == EVENT_PROMPT)
		mark_delivered(app, ev.parts);
	transcript_event(&app->transcript, &ev);
	if (strtoll(cursor, NULL, 10) > app->link.snapshot)
		on_news(app, &ev);
}

static void stream_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	link_on_failure(data, e, NULL);
}

static void open_stream(struct app *app)
{
	static const struct api_ops ops = { stream_on_event, stream_on_done };
	AUTO(mem) char *route = api_session_path(app_session_id(app), "/event");
	AUTO(buf) struct buf path = { 0 };
	buf_add_str(&path, route);
	api_add_query(&path, app->link.cursor ? "after" : "last",
		      app->link.cursor ?: HISTORY_EVENTS);
	app->link.stream = api_start(&app->passive, "GET", path.data, NULL, &ops, app);
	app->link.failures = 0;
	app->link.joining = false;
}

/* The steps of synchronizing, last first. Whatever happens after the session was read comes again
 * as an event, so the later steps may be ahead of it. */
static struct app_call step(const char *route,
			    void (*on_reply)(struct app *, json_object *, json_object *))
{
	return (struct app_call){ route, .aside = true, .passive = true, .on_reply = on_reply,
				  .on_failure = link_on_failure };
}

static void sync_on_questions(struct app *app, json_object *reply, UNUSED json_object *body)
{
	asks_load(app, json_at(reply, "data"), true);
	open_stream(app);
}

static void sync_on_permissions(struct app *app, json_object *reply, UNUSED json_object *body)
{
	asks_load(app, json_at(reply, "data"), false);
	app_call(app, step("/question", sync_on_questions));
}

static void sync_on_preflight(struct app *app, json_object *reply, UNUSED json_object *body)
{
	app_adopt_preflight(app, json_at(reply, "data"));
	set_turn(app, json_at(app->preflight, "running"));
	app_call(app, step("/permission", sync_on_permissions));
}

/* A broken configuration must not keep anyone from watching and answering. */
static void sync_on_preflight_failure(struct app *app, const struct err *e, json_object *body)
{
	if (e->kind == ERR_IO || e->kind == ERR_NOT_FOUND)
		return link_on_failure(app, e, body);
	transcript_warn(&app->transcript, e->msg);
	app_call(app, step("/permission", sync_on_permissions));
}

static void sync_on_session(struct app *app, json_object *reply, UNUSED json_object *body)
{
	json_object *session = json_at(reply, "data");
	if (json_str(session, "id"))
		json_object_put(TAKE(app->session, json_object_get(session)));
	app->link.snapshot = strtoll(json_str(session, "eventCursor") ?: "", NULL, 10);
	struct app_call c = step("/preflight", sync_on_preflight);
	c.take_body = app_body(app, NULL);
	c.on_failure = sync_on_preflight_failure;
	app_call(app, c);
}

static void synchronize(struct app *app, bool passive)
{
	struct app_call c = step("", sync_on_session);
	c.passive = passive || app->url;
	watch_link(app);
	app_call(app, c);
}

void follow_join(struct app *app, json_object *session)
{
	json_object *joined = json_object_get(session);
	follow_leave(app);
	app->session = joined;
	app->link.joining = true;
	const char *directory = json_str(json_at(joined, "location"), "directory");
	/* A name that is not UTF-8 does not survive the trip, and ours is then the better guess. */
	if (directory && (app->url || access(directory, F_OK) == 0))
		json_set_str(app->invocation, "directory", directory);
	synchronize(app, false);
}

void follow_new(struct app *app, json_object *session)
{
	app->session = json_object_get(session);
	watch_link(app);
	open_stream(app);
}
