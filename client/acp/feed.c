/* The events of one turn, as the editor's updates and requests. */
#include "client/acp/feed.h"

#include "client/acp/asks.h"
#include "client/acp/calls.h"
#include "client/stdio/content.h"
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

static void add_text(struct buf *out, json_object *holder)
{
	buf_add(out, json_str(holder, "text") ?: "",
		json_object_get_string_len(json_at(holder, "text")));
}

static void preview(struct feed *f, enum voice v, json_object *data)
{
	struct buf *seen = &f->previewed[v];
	size_t before = seen->size;
	add_text(seen, data);
	if (seen->size > before)
		speak(f, v, seen->data + before, seen->size - before);
}

static void on_text(struct feed *f, json_object *data)
{
	preview(f, VOICE_MESSAGE, data);
}

static void on_reasoning(struct feed *f, json_object *data)
{
	preview(f, VOICE_THOUGHT, data);
}

/* What an editor has been sent cannot be taken back. */
static void start_over(struct feed *f, enum voice v)
{
	static const char mark[] = "\n\n[That was broken off. Starting again.]\n\n";
	if (f->previewed[v].size)
		speak(f, v, mark, strlen(mark));
	buf_cut(&f->previewed[v], 0);
}

static void on_retry(struct feed *f, UNUSED json_object *data)
{
	for (enum voice v = 0; v < VOICES; v++)
		start_over(f, v);
}

/* A reader that falls behind is given no more previews. */
static void speak_rest(struct feed *f, enum voice v, json_object *message)
{
	AUTO(buf) struct buf whole = { 0 };
	struct buf *seen = &f->previewed[v];
	JSON_EACH (part, json_at(message, "parts"))
		if (str_eq(json_str(part, "type"), voices[v].part))
			add_text(&whole, part);
	/* Thoughts that differ from their previews are not worth a second showing. */
	bool continues = memcmp(buf_str(&whole), buf_str(seen), MIN(whole.size, seen->size)) == 0;
	if (!continues && v == VOICE_MESSAGE)
		start_over(f, v);
	if ((continues || !seen->size) && whole.size > seen->size)
		speak(f, v, whole.data + seen->size, whole.size - seen->size);
	buf_cut(seen, 0);
}

static void on_reply(struct feed *f, json_object *message)
{
	for (enum voice v = 0; v < VOICES; v++)
		speak_rest(f, v, message);
	f->cut_off = str_eq(json_str(message, "finish"), "length");
	JSON_EACH (part, json_at(message, "parts")) {
		if (!str_eq(json_str(part, "type"), "call") || !json_str(part, "id"))
			continue;
		json_set(f->calls, json_str(part, "id"), json_object_new_object());
		calls_announce(f->session, part);
	}
}

/* NULL for a call that is not this turn's: a subagent's, or another client's. */
static json_object *open_call(const struct feed *f, json_object *data)
{
	return json_at(f->calls, json_str(data, "callID") ?: "");
}

static void on_message(struct feed *f, json_object *message)
{
	if (str_eq(json_str(message, "role"), "assistant")) {
		on_reply(f, message);
	} else if (open_call(f, message)) {
		calls_finish(f->session, message, open_call(f, message));
		json_object_object_del(f->calls, json_str(message, "callID"));
	}
}

static void on_call_started(struct feed *f, json_object *data)
{
	if (!open_call(f, data))
		return;
	json_object *call = calls_describe(data);
	json_set_str(call, "status", "in_progress");
	session_update(f->session, "tool_call_update", call);
}

/* An update replaces the content, so each carries the newest output whole. */
static void on_output(struct feed *f, json_object *data)
{
	json_object *known = open_call(f, data);
	if (!known)
		return;
	AUTO(buf) struct buf all = { 0 };
	buf_add_str(&all, json_str(known, "output") ?: "");
	add_text(&all, data);
	if (all.size > OUTPUT_SHOWN)
		buf_consume(&all, text_whole(all.data, all.size - OUTPUT_SHOWN));
	json_set_str(known, "output", buf_str(&all));
	json_object *call = json_strings("toolCallId", json_str(data, "callID"));
	calls_add_block(call, content_verbatim(buf_str(&all)));
	session_update(f->session, "tool_call_update", call);
}

static void on_call_finished(struct feed *f, json_object *data)
{
	if (!open_call(f, data))
		return;
	json_set(f->calls, json_str(data, "callID"), json_object_get(data));
	if (json_at(data, "todos") && str_eq(json_str(data, "status"), "completed"))
		session_show_plan(f->session, json_at(data, "todos"));
}

/* A subagent's calls are not shown, so one that asks is announced here, and ends with its ask. */
static void on_ask(struct feed *f, json_object *request)
{
	if (!open_call(f, request)) {
		json_set_str(f->foreign, json_str(request, "id") ?: "",
			     json_str(request, "callID"));
		session_update(f->session, "tool_call", calls_describe(request));
	}
	asks_permission(f->session, &f->relay, request);
}

static void on_ask_end(struct feed *f, json_object *data)
{
	const char *call = json_str(f->foreign, json_str(data, "id") ?: "");
	const char *reply = json_str(json_at(data, "response"), "reply") ?: "reject";
	if (call)
		calls_show_status(f->session, call,
				  str_eq(reply, "reject") ? "failed" : "completed");
}

static void on_question(struct feed *f, json_object *request)
{
	asks_question(f->session, &f->relay, request);
}

static void on_warning(struct feed *f, json_object *data)
{
	session_warn(f->session, json_str(data, "message") ?: "");
}

void feed_event(struct feed *f, const char *type, json_object *data)
{
	static const struct {
		const char *type;
		void (*handle)(struct feed *f, json_object *data);
	} handlers[] = {
		{ "text.delta", on_text },
		{ "reasoning.delta", on_reasoning },
		{ "retry", on_retry },
		{ "message", on_message },
		{ "call.started", on_call_started },
		{ "output.delta", on_output },
		{ "call.finished", on_call_finished },
		{ "permission.asked", on_ask },
		{ "permission.replied", on_ask_end },
		{ "permission.abandoned", on_ask_end },
		{ "question.asked", on_question },
		{ "warning", on_warning },
	};
	relay_follow(&f->relay, type, data);
	for (size_t i = 0; i < COUNT(handlers); i++)
		if (str_eq(handlers[i].type, type))
			handlers[i].handle(f, data);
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
