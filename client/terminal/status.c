/* The status line. */
#include "client/terminal/status.h"

#include "client/say.h"
#include "client/terminal/layout.h"

#include <inttypes.h>

#define NEXT DIM " · "

static bool is_native(json_object *sandbox)
{
	const char *kind = json_str(sandbox, "resolutionKind");
	return kind && !str_eq(kind, "confined");
}

void status_add_sandbox(struct buf *out, json_object *sandbox)
{
	if (is_native(sandbox)) {
		buf_add_str(out, ALARM " NATIVE: no sandbox " PLAIN);
	} else if (!json_str(sandbox, "resolutionKind")) {
		buf_add_str(out, RED "sandbox unavailable");
	} else {
		buf_add_str(out, GREEN);
		add_visible(out, "%s", json_str(sandbox, "effectiveMode") ?: "");
		if (str_eq(json_str(sandbox, "effectiveNetwork"), "allowed"))
			buf_add_str(out, YELLOW " + network");
	}
}

static void add_context(struct buf *out, int64_t used, int64_t limit)
{
	double share = limit > 0 ? 100.0 * (double)used / (double)limit : 0;
	if (limit > 0)
		buf_printf(out, NEXT "%s%.0f%% context", share >= 75 ? YELLOW : "", share);
	else if (used >= 1000)
		buf_printf(out, NEXT "%.1fk tokens", (double)used / 1000);
	else
		buf_printf(out, NEXT "%" PRId64 " tokens", used);
}

void status_add(struct buf *out, const struct app *app)
{
	json_object *next = app->preflight ?: app->turn;
	if (!next)
		return;
	/* A running turn may be another client's, with another sandbox. Native outweighs either. */
	json_object *sandbox = json_at(next, "sandbox"), *running = json_at(app->turn, "sandbox");
	if (running && !is_native(sandbox) &&
	    (is_native(running) || str_eq(json_str(app->turn, "agent"), json_str(next, "agent"))))
		sandbox = running;

	buf_add_str(out, CYAN);
	add_visible(out, "%s", json_str(next, "agent") ?: "");
	buf_add_str(out, NEXT);
	add_visible(out, "%s", json_str(next, "model") ?: json_str(app->turn, "model") ?: "no model");
	buf_add_str(out, NEXT);
	status_add_sandbox(out, sandbox);
	const char *mode = json_str(next, "permissionMode");
	if (mode && !str_eq(mode, "standard")) {
		buf_add_str(out, NEXT YELLOW);
		add_visible(out, "%s", mode);
	}
	if (app->args->values[OPT_AUTO])
		buf_add_str(out, NEXT YELLOW "auto");
	add_context(out, json_int(app->session, "context", 0), json_int(next, "contextLimit", 0));
	double cost = json_object_get_double(json_at(app->session, "cost"));
	buf_printf(out, NEXT "$%.*f", cost > 0 && cost < 0.01 ? 4 : 2, cost);
}
