/* Picking one prompt's turn out of an event stream. */
#include "client/turn_filter.h"

const struct err turn_cut_short = { ERR_IO, .msg = "the daemon stopped before the turn ended" };

bool turn_filter_take(struct turn_filter *f, const struct session_event *ev)
{
	const char *prompt = json_str(ev->data, "promptID");
	if (!*f->prompt.text)
		f->prompt = id_from(prompt);
	bool ours = str_eq(prompt, f->prompt.text);
	f->started |= ours && ev->kind == EVENT_TURN_STARTED;
	f->finished = ours && ev->kind == EVENT_TURN_FINISHED;
	return ours || f->started;
}

bool turn_completed(const struct session_event *end, struct err *e)
{
	json_object *error = json_at(end->data, "error");
	if (str_eq(json_str(end->data, "status"), "completed"))
		return true;
	/* Once a turn has begun, only its configuration can be the caller's mistake. */
	enum err_kind kind = err_kind_of(json_str(error, "code"));
	return fail(e, kind == ERR_INVALID ? ERR_IO : kind, 0, "%s",
		    json_str(error, "message") ?: "the turn was interrupted");
}
