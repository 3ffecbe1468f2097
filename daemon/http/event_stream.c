/* Server-sent events. */
#include "daemon/http/event_stream.h"

#include "common/mem.h"
#include "daemon/call/approval.h"
#include "daemon/http/connection.h"
#include "daemon/http/remote.h"
#include "daemon/http/reply.h"
#include "daemon/store/events.h"
#include "daemon/store/sessions.h"

#include <inttypes.h>
#include <stdio.h>

enum { BACKLOG_MAX = 32 << 10, EVENTS_PER_TURN = 256, STREAMS_PER_TURN = 32 };
enum { ROUTINE_MS = 6, HEARTBEAT_MS = 10000 };

struct event_stream {
	struct connection *connection;
	struct event_watcher watcher;
	struct id session;
	int64_t cursor;
	bool behind;
	bool skipping; /* a preview was dropped, so the rest of that text would be misleading */
	bool ended;
	struct id judged; /* the latest session whose place was looked up, and the verdict */
	bool visible;
	bool due;
	LIST_ENTRY(event_stream) link;
	TAILQ_ENTRY(event_stream) due_link;
};

/* Streams are written just before the loop sleeps, after whatever the event set in motion. */
static struct {
	LIST_HEAD(, event_stream) all;
	TAILQ_HEAD(, event_stream) due;
	uv_prepare_t flush;
	uv_idle_t awake; /* keeps the loop from sleeping while more are due than a turn takes */
	uv_timer_t heartbeat, routine;
	bool ready;
	bool one_left; /* an ask may have lost the last client that could answer it */
} streams;

/* One pass over the log. It stops at an event that it cannot judge without using the store. */
struct pass {
	struct event_stream *stream;
	int events;
	struct id unknown;
};

static void add_piece(struct event_stream *s, const char *head, const char *text, size_t size)
{
	struct buf *out = &s->connection->out;
	bool chunked = message_is_http_1_1(&s->connection->message);
	if (chunked)
		buf_printf(out, "%zx\r\n", strlen(head) + size + 2);
	buf_add_str(out, head);
	buf_add(out, text, size);
	buf_add_str(out, chunked ? "\n\n\r\n" : "\n\n");
}

static bool has_room(const struct event_stream *s)
{
	return connection_backlog(s->connection) < BACKLOG_MAX;
}

/* Whether the connection will catch the stream up by itself, once its socket has room. */
static bool is_waiting(const struct event_stream *s)
{
	return s->connection->events & UV_WRITABLE;
}

static bool is_held_to_roots(const struct event_stream *s)
{
	return !s->watcher.session && !s->connection->request.local;
}

static bool needs_judging(const struct event_stream *s, const char *session)
{
	return is_held_to_roots(s) && !str_eq(s->judged.text, session);
}

static void judge(struct event_stream *s, const char *id)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err ignored;
	s->visible = sessions_get(id, &session, &ignored) && remote_is_in_roots(session.directory);
	s->judged = id_from(id);
}

/* A deleted session's place is known only from its last event. */
static void judge_deleted(struct event_stream *s, const struct event *event)
{
	AUTO(json) json_object *parsed = NULL;
	struct err ignored;
	s->visible = json_parse(event->text, event->size, &parsed, &ignored) &&
		     remote_is_in_roots(
			     json_str(json_at(json_at(parsed, "data"), "location"), "directory"));
	s->judged = id_from(event->session);
}

static bool ends_previews(const char *type)
{
	return str_eq(type, "message") || str_ends(type, ".finished");
}

static bool pass_on_event(void *data, const struct event *event)
{
	struct pass *pass = data;
	struct event_stream *s = pass->stream;
	bool deleted = str_eq(event->type, "session.deleted");
	if (deleted && is_held_to_roots(s))
		judge_deleted(s, event);
	if (needs_judging(s, event->session))
		pass->unknown = id_from(event->session);
	s->behind = *pass->unknown.text || !has_room(s) || pass->events++ >= EVENTS_PER_TURN;
	if (s->behind)
		return false;
	s->cursor = event->cursor;
	if (!s->visible)
		return true;
	char head[64];
	snprintf(head, sizeof(head), "id: %" PRId64 "\ndata: ", event->cursor);
	add_piece(s, head, event->text, event->size);
	s->skipping &= !ends_previews(event->type);
	s->ended = deleted && s->watcher.session;
	return !s->ended;
}

static void read_log(struct event_stream *s)
{
	struct pass pass = { .stream = s };
	while (s->behind && !s->ended && has_room(s) && pass.events < EVENTS_PER_TURN) {
		struct err e;
		s->behind = false;
		if (!event_read(s->watcher.session, s->cursor, pass_on_event, &pass, &e)) {
			connection_log(s->connection->name, e.msg);
			s->ended = true;
		}
		if (*pass.unknown.text)
			judge(s, TAKE(pass.unknown, (struct id){ 0 }).text);
	}
}

void event_stream_catch_up(struct event_stream *s)
{
	read_log(s);
	if (!s->ended)
		return;
	struct connection *c = s->connection;
	event_stream_free(TAKE(c->stream, NULL));
	c->phase = PHASE_ENDING;
}

bool event_stream_is_behind(const struct event_stream *s)
{
	return s->behind || s->ended;
}

static void streams_on_awake(uv_idle_t *awake)
{
	uv_idle_stop(awake);
}

static void streams_on_flush(uv_prepare_t *flush)
{
	for (int i = 0; i < STREAMS_PER_TURN && !TAILQ_EMPTY(&streams.due); i++) {
		struct event_stream *s = TAILQ_FIRST(&streams.due);
		TAILQ_REMOVE(&streams.due, s, due_link);
		s->due = false;
		if (is_waiting(s))
			continue;
		read_log(s);
		connection_send(s->connection);
	}
	while (TAKE(streams.one_left, false))
		approvals_revisit();
	if (TAILQ_EMPTY(&streams.due))
		uv_prepare_stop(flush);
	else
		uv_idle_start(&streams.awake, streams_on_awake);
}

static void mark_due(struct event_stream *s)
{
	if (!TAKE(s->due, true))
		TAILQ_INSERT_TAIL(&streams.due, s, due_link);
}

static void flush_soon(struct event_stream *s)
{
	mark_due(s);
	uv_prepare_start(&streams.flush, streams_on_flush);
}

static void streams_on_routine(UNUSED uv_timer_t *timer)
{
	uv_prepare_start(&streams.flush, streams_on_flush);
}

/* Routine events are sent a moment later, so that the clients which they wake do not compete for
 * the CPU with the call that caused them. */
static void stream_on_append(struct event_watcher *w, bool routine)
{
	struct event_stream *s = OWNER(w, struct event_stream, watcher);
	s->behind = true;
	mark_due(s);
	if (!routine)
		uv_prepare_start(&streams.flush, streams_on_flush);
	else if (!uv_is_active((uv_handle_t *)&streams.routine))
		uv_timer_start(&streams.routine, streams_on_routine, ROUTINE_MS, 0);
}

static void stream_on_preview(struct event_watcher *w, const struct event *event)
{
	struct event_stream *s = OWNER(w, struct event_stream, watcher);
	read_log(s);
	if (needs_judging(s, event->session))
		judge(s, event->session);
	if (!s->visible)
		return;
	/* A backlog that has built up within one turn of the loop does not mean that the reader is
	 * slow, so the socket is tried before a preview is dropped. */
	if (!has_room(s) && !is_waiting(s))
		connection_send(s->connection);
	s->skipping |= event_stream_is_behind(s) || !has_room(s);
	if (!s->skipping)
		add_piece(s, "data: ", event->text, event->size);
	flush_soon(s);
}

void request_add_preview(struct request *r, const char *session, const char *text)
{
	struct event_stream *s = connection_of(r)->stream;
	if (s)
		stream_on_preview(
			&s->watcher,
			&(struct event){ .session = session, .text = text, .size = strlen(text) });
}

static void streams_on_heartbeat(UNUSED uv_timer_t *timer)
{
	struct event_stream *s;
	LIST_FOREACH (s, &streams.all, link) {
		s->judged = (struct id){ 0 }; /* the roots may have changed */
		if (connection_backlog(s->connection))
			continue;
		add_piece(s, ": ", "heartbeat", strlen("heartbeat"));
		flush_soon(s);
	}
}

void event_stream_free(struct event_stream *s)
{
	struct connection *c = s->connection;
	if (message_is_http_1_1(&c->message))
		buf_add_str(&c->out, "0\r\n\r\n");
	event_unwatch(&s->watcher);
	streams.one_left = true;
	uv_prepare_start(&streams.flush, streams_on_flush);
	if (s->due)
		TAILQ_REMOVE(&streams.due, s, due_link);
	LIST_REMOVE(s, link);
	if (LIST_EMPTY(&streams.all))
		uv_timer_stop(&streams.heartbeat);
	free(s);
}

static struct event_stream *stream_new(struct connection *c, const char *session, int64_t after)
{
	if (!TAKE(streams.ready, true)) {
		TAILQ_INIT(&streams.due);
		uv_idle_init(uv_default_loop(), &streams.awake);
		uv_prepare_init(uv_default_loop(), &streams.flush);
		uv_timer_init(uv_default_loop(), &streams.heartbeat);
		uv_timer_init(uv_default_loop(), &streams.routine);
	}
	if (LIST_EMPTY(&streams.all))
		uv_timer_start(&streams.heartbeat, streams_on_heartbeat, HEARTBEAT_MS,
			       HEARTBEAT_MS);
	struct event_stream *s = NEW(struct event_stream);
	*s = (struct event_stream){
		.connection = c,
		.watcher = { .session = session ? s->session.text : NULL,
			     .on_append = stream_on_append,
			     .on_preview = stream_on_preview },
		.session = id_from(session),
		.cursor = after,
		.behind = true,
		.visible = true,
	};
	LIST_INSERT_HEAD(&streams.all, s, link);
	event_watch(&s->watcher);
	return s;
}

/* Gives a client something to resume from before the first stored event comes. */
static void start_from_now(struct event_stream *s)
{
	s->cursor = event_head();
	AUTO(mem) char *head = xformat("id: " STREAM_START_ID "%" PRId64 "\ndata: ", s->cursor);
	AUTO(mem)
	char *text = xformat("{\"type\":\"server.connected\",\"sessionID\":null,\"time\":%" PRId64
			     ",\"data\":{}}",
			     now_ms());
	add_piece(s, head, text, strlen(text));
}

bool request_stream_events(struct request *r, const char *session, int64_t after)
{
	struct connection *c = connection_of(r);
	if (c->fd < 0)
		return request_reply_empty(r);
	c->message.keep_alive = false;
	reply_begin(&c->out, 200);
	buf_add_str(&c->out, "Content-Type: text/event-stream\r\nX-Accel-Buffering: no\r\n"
			     "Connection: close\r\n");
	buf_add_str(&c->out, message_is_http_1_1(&c->message) ? "Transfer-Encoding: chunked\r\n\r\n"
							      : "\r\n");
	if (c->message.parser.method == HTTP_HEAD) {
		connection_answered(c);
		return true;
	}
	c->phase = PHASE_STREAMING;
	c->stream = stream_new(c, session, after);
	if (after == STREAM_FROM_NOW)
		start_from_now(c->stream);
	else
		add_piece(c->stream, ": ", "connected", strlen("connected"));
	flush_soon(c->stream);
	return true;
}
