/* `zuno session list`. */
#include "client/listing.h"
#include "client/say.h"
#include "client/workspace.h"

#include <sys/param.h>

enum { PAGE_ROWS = 1000 };

static void add_row(struct buf *out, json_object *session)
{
	add_visible(out, "%-30s  ", json_str(session, "id") ?: "");
	add_time(out, json_int(json_at(session, "time"), "updated", 0));
	const char *title = json_str(session, "title") ?: "";
	add_line(out, "  %-4s  %-6s  %s%s%s", json_str(session, "kind") ?: "",
		 json_str(session, "status") ?: "",
		 json_str(json_at(session, "location"), "directory") ?: "", *title ? ": " : "",
		 title);
}

static const struct listing listing = {
	"ID                              LAST USED            KIND  STATUS  WORKSPACE: TITLE",
	add_row,
	"no sessions",
};

bool verb_session_list(const struct args *a, UNUSED int *status, struct err *e)
{
	size_t limit = (size_t)args_number(a, OPT_LIMIT, UINT32_MAX);
	AUTO(buf) struct buf path = { 0 };
	buf_printf(&path, "/api/session?limit=%zu", MIN(limit, PAGE_ROWS));
	api_add_query(&path, "archived", a->values[OPT_ARCHIVED] ? "true" : NULL);
	if (a->values[OPT_DIR] && !workspace_add_query(a, &path, e))
		return false;
	AUTO(api) struct api api = api_local();
	return listing_print(&listing, &api, a, path.data, e);
}
