/* Decoding a session's events. A live stream and a stored transcript hold the same events, so every
 * client that shows a session reads both through this. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

/* Beside each kind is what `text` holds. */
enum event_kind {
	EVENT_OTHER,
	EVENT_TEXT,	 /* a preview of the next piece of the reply */
	EVENT_REASONING, /* the same for the model's reasoning */
	EVENT_OUTPUT,	 /* the same for a call's output */
	EVENT_RETRY,	 /* why the previews so far are void */
	EVENT_WARNING,	 /* its message */
	EVENT_PROMPT,	 /* the text parts of the user's message */
	EVENT_NOTE,	 /* those of Zuno's own message to the model */
	EVENT_REPLY,	 /* those of the model's message */
	EVENT_RESULT,	 /* those of a call's result, which follows its EVENT_CALL_FINISHED */
	EVENT_CALL_STARTED,
	EVENT_CALL_FINISHED,
	EVENT_BACKGROUND_ENDED, /* a sentence */
	EVENT_UNDONE,		/* a sentence; `data` is for undo_result_each */
	EVENT_TURN_STARTED,
	EVENT_TURN_FINISHED, /* a sentence, unless the turn was completed */
	EVENT_PERMISSION_ASKED,
	EVENT_QUESTION_ASKED,
	EVENT_REPLIED,
	EVENT_ABANDONED,
	EVENT_SESSION_CREATED,
	EVENT_SESSION_UPDATED,
	EVENT_SESSION_DELETED,
	EVENT_KINDS
};

/* What is known of a call. All of it is borrowed. */
struct call_facts {
	const char *id, *tool, *title; /* empty if unknown */
	const char *status;	       /* NULL until it has ended */
	const char *error;	       /* may be NULL, as may the members below */
	const char *diff;
	json_object *hunks, *todos;
	bool exited; /* it ran a command, whose status is `exit` */
	int exit;
	bool completed; /* it ran to its end, whatever its exit status */
};

/* Borrows from the JSON that it was decoded from. No text has been made visible. */
struct session_event {
	enum event_kind kind;
	json_object *whole, *data;
	struct buf text;
	json_object *parts;	/* of a message */
	struct call_facts call; /* of an event or request that is about one */
	bool failed;		/* a turn that ended with an error */
};

/* Accepts any value: what it does not know is EVENT_OTHER. */
struct session_event event_decode(json_object *event);
void drop_session_event(struct session_event *ev);
/* From an event's data, a request, a tool message, or the API's result of a call. */
struct call_facts call_facts_of(json_object *data);
/* Appends the text of each part of that type, with any NUL that it holds. */
void event_add_parts(const struct session_event *ev, const char *type, struct buf *out);
