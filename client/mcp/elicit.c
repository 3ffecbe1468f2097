/* Putting a session's asks to an MCP client, as elicitations. */
#include "client/mcp/elicit.h"

#include "client/ask.h"
#include "client/say.h"

static json_object *read_choice(json_object *request, json_object *result)
{
	json_object *given = json_at(json_at(result, "content"), "reply");
	const char *reply = given ? ask_reply_for(request, json_object_get_string(given)) : "once";
	return reply && str_eq(json_str(result, "action"), "accept") ? json_strings("reply", reply)
								     : NULL;
}

/* The form has a field even where accepting says it all: some clients accept an empty one unseen.
 */
static void elicit(struct elicitor *l, json_object *request)
{
	static const struct relay_form form = { "permission", "elicitation/create", read_choice };
	AUTO(buf) struct buf message = { 0 };
	ask_explain(&message, request);
	json_object *fields, *params = relay_new_form(message.data, &fields);
	json_object *field =
		json_set(fields, "reply",
			 json_strings("type", "string", "title", "Allow?", "default", "once"));
	json_object *choices = json_set(field, "enum", json_object_new_array());
	json_push(choices, json_object_new_string("once"));
	if (ask_offers_always(request))
		json_push(choices, json_object_new_string("always"));
	json_push(choices, json_object_new_string("reject"));
	relay_ask(&l->relay, &form, request, params);
}

static void elicitor_on_event(void *data, json_object *event, const char *cursor)
{
	struct elicitor *l = data;
	AUTO(session_event) struct session_event ev = event_decode(event);
	if (*cursor) {
		buf_cut(&l->cursor, 0);
		buf_add_str(&l->cursor, cursor);
	}
	if (ev.kind == EVENT_PERMISSION_ASKED)
		elicit(l, ev.data);
	relay_follow(&l->relay, &ev);
}

static void elicitor_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	if (e)
		say("cannot watch for asks: %s", e->msg);
	elicitor_rest(data);
}

void elicitor_watch(struct elicitor *l, const char *session)
{
	static const struct api_ops ops = { elicitor_on_event, elicitor_on_done };
	if (l->events)
		return;
	AUTO(mem) char *route = api_session_path(session, "/event");
	AUTO(buf) struct buf path = { 0 };
	buf_add_str(&path, route);
	api_add_query(&path, "after", l->cursor.data);
	l->events = api_start(&l->relay.server->api, "GET", path.data, NULL, &ops, l);
}

void elicitor_rest(struct elicitor *l)
{
	if (l->events)
		api_close(TAKE(l->events, NULL));
	drop_relay(&l->relay);
}
