/* The command that shows a session's changes. */
#include "client/say.h"
#include "client/terminal/blocks.h"
#include "client/terminal/commands.h"
#include "client/terminal/screen.h"

static void diff_on_page(struct app *app, json_object *reply, UNUSED json_object *body)
{
	JSON_EACH (file, json_at(reply, "data")) {
		AUTO(buf) struct buf title = { 0 };
		AUTO(buf) struct buf rows = { 0 };
		buf_add_str(&title, BOLD);
		add_visible(&title, "%s", json_str(file, "path") ?: "");
		buf_add_str(&title, DIM);
		add_visible(&title, "  %s", json_str(file, "status") ?: "");
		layout_wrap(&rows, title.data, screen_width(),
			    (struct margins){ "± ", "  ", false });
		block_add_diff(&rows, json_at(file, "hunks"), false, SIZE_MAX, screen_width());
		if (!json_at(file, "hunks")) /* from a server that sends only the text */
			block_add_output(&rows, json_str(file, "diff") ?: "", SIZE_MAX,
					 screen_width());
		transcript_print(&app->transcript, &rows);
	}
	if (json_at(reply, "next")) {
		AUTO(buf) struct buf route = { 0 };
		buf_add_str(&route, "/diff");
		api_add_query(&route, "cursor", json_object_get_string(json_at(reply, "next")));
		app_call(app, (struct app_call){ route.data, .on_reply = diff_on_page });
	} else if (!json_count(json_at(reply, "data"))) {
		transcript_note(&app->transcript, "No changes.");
	}
}

void command_diff(struct app *app, UNUSED const char *argument)
{
	app_call(app, (struct app_call){ "/diff", .on_reply = diff_on_page });
}
