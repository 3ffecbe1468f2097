/* A session's events, live or stored, as the editor's updates and requests. */
#include "client/acp/feed.h"

#include "client/acp/asks.h"
#include "client/acp/calls.h"
#include "client/stdio/content.h"
#include "client/undo_result.h"
#include "common/text.h"

#include <sys/param.h>

enum { OUTPUT_SHOWN = 8 << 10 };

static const struct {
	const char *part, *chunk;
} voices[VOICES] = {
	[VOICE_THOUGHT] = { "reasoning", "agent_thought_chunk" },
	[VOICE_MESSAGE] = { "text", "agent_message_chunk" },
};

static void speak(struct feed *f, enum voice v, const char *text, size_t size)
{
	session_say(f->session, voices[v].chunk, content_text(text, size));
}

static void on_preview(struct feed *f, const struct session_event *ev)
{
	enum voice v = ev->kind == EVENT_TEXT ? VOICE_MESSAGE : VOICE_THOUGHT;
	buf_add(&f->previewed[v], buf_str(&ev->text), ev->text.size);
	if (ev->text.size)
		speak(f, v, ev->text.data, ev->text.size);
}

/* What an editor has been sent cannot be taken back. */
static void start_over(struct feed *f, enum voice v)
{
	static const char mark[] = "\n\n[That was broken off. Starting again.]\n\n";
	if (f->previewed[v].size)
		speak(f, v, mark, strlen(mark));
	buf_cut(&f->previewed[v], 0);
}

static void on_retry(struct feed *f, UNUSED const struct session_event *ev)
{
	for (enum voice v = 0; v < VOICES; v++)
		start_over(f, v);
}

/* A reader that falls behind is given no more previews. */
static void speak_rest(struct feed *f, enum voice v, const struct session_event *reply)
{
	AUTO(buf) struct buf whole = { 0 };
	struct buf *seen = &f->previewed[v];
	event_add_parts(reply, voices[v].part, &whole);
	/* Thoughts that differ from their previews are not worth a second showing. */
	bool continues = memcmp(buf_str(&whole), buf_str(seen), MIN(whole.size, seen->size)) == 0;
	if (!continues && v == VOICE_MESSAGE)
		start_over(f, v);
	if ((continues || !seen->size) && whole.size > seen->size)
		speak(f, v, whole.data + seen->size, whole.size - seen->size);
	buf_cut(seen, 0);
}

static void on_reply(struct feed *f, const struct session_event *ev)
{
	for (enum voice v = 0; v < VOICES; v++)
		speak_rest(f, v, ev);
	f->cut_off = str_eq(json_str(ev->data, "finish"), "length");
	JSON_EACH (part, ev->parts) {
		if (!str_eq(json_str(part, "type"), "call") || !json_str(part, "id"))
			continue;
		json_set(f->calls, json_str(part, "id"), json_object_new_object());
		calls_announce(f->session, part);
	}
}

/* NULL for a call that is not this turn's: a subagent's, or another client's. */
static json_object *open_call(const struct feed *f, const struct session_event *ev)
{
	return json_at(f->calls, ev->call.id);
}

static void on_result(struct feed *f, const struct session_event *ev)
{
	if (!open_call(f, ev))
		return;
	calls_finish(f->session, ev, call_facts_of(open_call(f, ev)));
	json_object_object_del(f->calls, ev->call.id);
}

static void on_call_started(struct feed *f, const struct session_event *ev)
{
	if (!open_call(f, ev))
		return;
	json_object *call = calls_describe(&ev->call);
	json_set_str(call, "status", "in_progress");
	session_update(f->session, "tool_call_update", call);
}

/* An update replaces the content, so each carries the newest output whole. */
static void on_output(struct feed *f, const struct session_event *ev)
{
	json_object *known = open_call(f, ev);
	if (!known)
		return;
	AUTO(buf) struct buf all = { 0 };
	buf_add_str(&all, json_str(known, "output") ?: "");
	buf_add(&all, buf_str(&ev->text), ev->text.size);
	if (all.size > OUTPUT_SHOWN)
		buf_consume(&all, text_whole(all.data, all.size - OUTPUT_SHOWN));
	json_set_str(known, "output", buf_str(&all));
	json_object *call = json_strings("toolCallId", ev->call.id);
	calls_add_block(call, content_verbatim(buf_str(&all)));
	session_update(f->session, "tool_call_update", call);
}

static void on_call_finished(struct feed *f, const struct session_event *ev)
{
	if (!open_call(f, ev))
		return;
	json_set(f->calls, ev->call.id, json_object_get(ev->data));
	if (ev->call.todos && ev->call.completed && !f->replaying)
		session_show_plan(f->session, ev->call.todos);
}

/* A subagent's calls are not shown, so one that asks is announced here, and ends with its ask. */
static void on_ask(struct feed *f, const struct session_event *ev)
{
	if (!open_call(f, ev)) {
		json_set_str(f->foreign, json_str(ev->data, "id") ?: "", ev->call.id);
		session_update(f->session, "tool_call", calls_describe(&ev->call));
	}
	asks_permission(f->session, &f->relay, ev);
}

static void on_ask_end(struct feed *f, const struct session_event *ev)
{
	const char *call = json_str(f->foreign, json_str(ev->data, "id") ?: "");
	const char *reply = json_str(json_at(ev->data, "response"), "reply") ?: "reject";
	if (call)
		calls_show_status(f->session, call,
				  str_eq(reply, "reject") ? "failed" : "completed");
}

static void on_question(struct feed *f, const struct session_event *ev)
{
	asks_question(f->session, &f->relay, ev->data);
}

static void on_warning(struct feed *f, const struct session_event *ev)
{
	session_warn(f->session, buf_str(&ev->text));
}

/* While a turn runs, the editor shows its prompt by itself. */
static void on_prompt(struct feed *f, const struct session_event *ev)
{
	JSON_EACH (part, f->replaying ? ev->parts : NULL) {
		json_object *block = content_of_part(part);
		if (block)
			session_say(f->session, "user_message_chunk", block);
	}
}

/* How a live turn ends is the answer to its request, and needs no remark. */
static void on_remark(struct feed *f, const struct session_event *ev)
{
	if (!ev->text.size || (ev->kind == EVENT_TURN_FINISHED && !f->replaying))
		return;
	AUTO(buf) struct buf text = { 0 };
	buf_printf(&text, "\n\nZuno: %s\n\n", ev->text.data);
	if (ev->kind == EVENT_UNDONE)
		undo_result_add(&text, "- ", ev->data);
	speak(f, VOICE_MESSAGE, text.data, text.size);
}

void feed_event(struct feed *f, const struct session_event *ev)
{
	static void (*const handlers[EVENT_KINDS])(struct feed *, const struct session_event *) = {
		[EVENT_TEXT] = on_preview,
		[EVENT_REASONING] = on_preview,
		[EVENT_OUTPUT] = on_output,
		[EVENT_RETRY] = on_retry,
		[EVENT_WARNING] = on_warning,
		[EVENT_PROMPT] = on_prompt,
		[EVENT_REPLY] = on_reply,
		[EVENT_RESULT] = on_result,
		[EVENT_CALL_STARTED] = on_call_started,
		[EVENT_CALL_FINISHED] = on_call_finished,
		[EVENT_BACKGROUND_ENDED] = on_remark,
		[EVENT_UNDONE] = on_remark,
		[EVENT_TURN_FINISHED] = on_remark,
		[EVENT_PERMISSION_ASKED] = on_ask,
		[EVENT_QUESTION_ASKED] = on_question,
		[EVENT_REPLIED] = on_ask_end,
		[EVENT_ABANDONED] = on_ask_end,
	};
	relay_follow(&f->relay, ev);
	if (handlers[ev->kind])
		handlers[ev->kind](f, ev);
}

void feed_init(struct feed *f, struct session *s)
{
	*f = (struct feed){ .session = s,
			    .calls = json_object_new_object(),
			    .foreign = json_object_new_object(),
			    .relay.server = s->server };
}

void feed_end(struct feed *f)
{
	drop_relay(&f->relay);
	JSON_MEMBERS (id, facts, f->calls)
		calls_show_status(f->session, id, "failed");
}

void drop_feed(struct feed *f)
{
	drop_relay(&f->relay);
	for (enum voice v = 0; v < VOICES; v++)
		drop_buf(&f->previewed[v]);
	drop_json(&f->calls);
	drop_json(&f->foreign);
}

static bool replay_event(void *feed, json_object *event, UNUSED struct err *e)
{
	AUTO(session_event) struct session_event ev = event_decode(event);
	feed_event(feed, &ev);
	return true;
}

bool feed_replay(struct session *s, struct err *e)
{
	AUTO(mem) char *path = api_session_path(s->id, "/transcript");
	AUTO(feed) struct feed f;
	feed_init(&f, s);
	f.replaying = true;
	server_set_blocking(true);
	bool whole = api_each(&s->server->api, path, SIZE_MAX, replay_event, &f, e);
	server_set_blocking(false);
	return whole;
}
