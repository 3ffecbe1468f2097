/* The routes that stream events. */
#include "daemon/http/event_stream.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/store/events.h"

static bool parse_cursor(const char *id, int64_t *out, struct err *e)
{
	const char *digits = str_after(id, STREAM_START_ID) ?: id;
	*out = strtoll(digits, NULL, 10);
	if (*digits && !digits[strspn(digits, "0123456789")] && *out <= event_head())
		return true;
	return fail(e, ERR_INVALID, 0,
		    "that is not the id of one of this server's events; connect without it");
}

bool route_events(struct request *r, struct err *e)
{
	/* A client that reconnects by itself repeats its first URL, so the header comes first. */
	const char *id = request_header(r, "Last-Event-ID");
	if (!id || !*id)
		id = request_query(r, "after");
	int64_t after = r->ids[0] ? 0 : STREAM_FROM_NOW, last = 0;
	if (!request_number(r, "last", &last, e))
		return false;
	if (last && r->ids[0])
		after = event_before_last(r->ids[0], last);
	if (id && *id && !parse_cursor(id, &after, e))
		return false;
	return request_stream_events(r, r->ids[0], after);
}
