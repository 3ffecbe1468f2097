/* What `zuno run` prints as a turn's events arrive. */
#pragma once

#include "client/event.h"

struct report {
	bool json;
	bool live;	  /* stdout is a terminal, where text is shown as it streams */
	bool mid_line;	  /* streamed text has left the cursor there */
	size_t previewed; /* bytes of the coming message that were streamed */
	struct buf answer;
};

void report_init(struct report *r, bool json);
bool report_event(struct report *r, const struct session_event *ev, struct err *e);
/* Ends any open line, and prints the answer of a turn that completed. */
bool report_end(struct report *r, bool completed, struct err *e);
void drop_report(struct report *r);
