/* The events of one turn, as the editor's updates and requests. */
#pragma once

#include "client/acp/session.h"
#include "client/stdio/relay.h"

enum voice { VOICE_THOUGHT, VOICE_MESSAGE, VOICES };

struct feed {
	struct session *session;
	bool cut_off; /* the latest reply, by the model's output limit */

	struct buf previewed[VOICES]; /* of the coming reply */
	/* The open calls by id: {output} while one runs, and then its call.finished event. */
	json_object *calls;
	json_object *foreign; /* by the id of an ask, its call, where that is not among them */
	struct relay relay;
};

void feed_init(struct feed *f, struct session *s);
void feed_event(struct feed *f, const char *type, json_object *data);
/* Takes back the open asks, and shows the open calls as failed. */
void feed_end(struct feed *f);
void drop_feed(struct feed *f);
