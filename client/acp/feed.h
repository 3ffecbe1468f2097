/* A session's events, live or stored, as the editor's updates and requests. */
#pragma once

#include "client/acp/session.h"
#include "client/stdio/relay.h"

enum voice { VOICE_THOUGHT, VOICE_MESSAGE, VOICES };

struct feed {
	struct session *session;
	bool replaying; /* the events are stored ones */
	bool cut_off;	/* the latest reply, by the model's output limit */

	struct buf previewed[VOICES]; /* of the coming reply */
	/* The open calls by id: {output} while one runs, and then its call.finished event. */
	json_object *calls;
	json_object *foreign; /* by the id of an ask, its call, where that is not among them */
	struct relay relay;
};

void feed_init(struct feed *f, struct session *s);
void feed_event(struct feed *f, const struct session_event *ev);
/* Takes back the open asks, and shows the open calls as failed. */
void feed_end(struct feed *f);
void drop_feed(struct feed *f);

/* Shows the editor the stored transcript of a session that it loads. Blocks. */
bool feed_replay(struct session *s, struct err *e);
