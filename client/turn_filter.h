/* Picking one prompt's turn out of the event stream that answers `POST S/run`. */
#pragma once

#include "client/event.h"
#include "common/id.h"

/* Zeroed is the start of the stream. */
struct turn_filter {
	struct id prompt;
	bool started; /* what comes before, in a busy session, is another turn's */
	bool finished;
};

/* Takes the next event. True if it belongs to the turn. */
bool turn_filter_take(struct turn_filter *f, const struct session_event *ev);
/* From its last event: whether the turn was completed, or else why not. */
bool turn_completed(const struct session_event *end, struct err *e);
/* For a stream that ends before that. */
extern const struct err turn_cut_short;
