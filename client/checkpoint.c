/* `zuno checkpoint list` and `zuno checkpoint restore`. */
#include "client/invocation.h"
#include "client/listing.h"
#include "client/say.h"
#include "client/undo_result.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <inttypes.h>

enum { PATHS_SHOWN = 3 };

static char *list_route(const struct args *a, const char *workspace, const char *limit)
{
	struct buf route = { 0 };
	buf_add_str(&route, "/api/checkpoint");
	api_add_query(&route, "directory", workspace);
	api_add_query(&route, "session", a->values[OPT_SESSION]);
	api_add_query(&route, "limit", limit);
	return buf_take(&route);
}

static bool has_checkpoints(struct api *api, const struct args *a, const char *directory)
{
	AUTO(mem) char *route = list_route(a, directory, "1");
	AUTO(json) json_object *rows = NULL;
	struct err left_to_the_real_request;
	return api_call(api, "GET", route, NULL, &rows, &left_to_the_real_request) &&
	       json_count(rows);
}

static bool is_top(const char *directory)
{
	AUTO(mem) char *git = path_join(directory, ".git");
	return str_eq(directory, "/") || access(git, F_OK) == 0;
}

/* Without --dir, the nearest directory that has checkpoints, from here up to the top of the
 * repository. The caller frees *out. */
static bool find_workspace(struct api *api, const struct args *a, char **out, struct err *e)
{
	AUTO(mem) char *named = NULL;
	if (!invocation_directory(a, &named, e))
		return false;
	*out = realpath(named, NULL) ?: path_clean("/", named);
	if (a->values[OPT_DIR])
		return true;
	AUTO(mem) char *at = xstrdup(*out);
	while (!has_checkpoints(api, a, at)) {
		if (is_top(at))
			return true;
		free(TAKE(at, path_parent(at)));
	}
	if (!str_eq(at, *out))
		say("this is about the workspace %s", at);
	free(*out);
	*out = TAKE(at, NULL);
	return true;
}

static void add_row(struct buf *out, json_object *row)
{
	add_visible(out, "%-6s  ", json_str(row, "id") ?: "");
	if (json_at(row, "time"))
		add_time(out, json_int(row, "time", 0));
	else
		buf_printf(out, "%-19s", "unknown");
	AUTO(mem)
	char *kind = xformat("%s%s", json_str(row, "kind") ?: "",
			     json_flag(row, "undone") ? " (undone)" : "");
	add_visible(out, "  %-13s  ", kind);
	int64_t more = json_int(row, "fileCount", 0);
	JSON_EACH (path, json_at(row, "paths")) {
		if (path_index == PATHS_SHOWN)
			break;
		add_visible(out, "%s%s", path_index ? ", " : "",
			    json_object_get_string(path) ?: "");
		more--;
	}
	if (more > 0)
		buf_printf(out, " and %" PRId64 " more", more);
	buf_add_char(out, '\n');
}

static const struct listing listing = {
	"ID      TIME                 TAKEN BEFORE   FILES",
	add_row,
	"this workspace has no checkpoints",
};

bool verb_checkpoint_list(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *workspace = NULL;
	if (!find_workspace(&api, a, &workspace, e))
		return false;
	AUTO(mem) char *route = list_route(a, workspace, NULL);
	return listing_print(&listing, &api, a, route, e);
}

/* The file may be gone, or be a link itself, so only the directories above it are resolved. */
static char *locate(const char *base, const char *typed)
{
	AUTO(mem) char *clean = path_clean(base, typed), *parent = path_parent(clean);
	AUTO(mem) char *real = file_real_path(parent);
	return path_clean(real, path_name(clean));
}

/* A path starts where the user is. With --dir, one that leads outside from there starts at the
 * workspace instead. The workspace itself is the empty path. */
static bool add_path(const struct args *a, const char *workspace, const char *typed,
		     struct strv *paths, struct err *e)
{
	AUTO(mem) char *here = getcwd(NULL, 0), *path = locate(here ?: workspace, typed);
	if (a->values[OPT_DIR] && !path_within(path, workspace))
		free(TAKE(path, locate(workspace, typed)));
	const char *inside = path_within(path, workspace);
	if (!inside || !*typed)
		return fail(e, ERR_INVALID, 0, "'%s' is not a path in the workspace %s", typed,
			    workspace);
	strv_add(paths, inside);
	return true;
}

bool verb_checkpoint_restore(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *workspace = NULL;
	AUTO(json) json_object *body = NULL;
	AUTO(strv) struct strv paths = { 0 };
	if (!find_workspace(&api, a, &workspace, e) || !invocation_body(a, &body, e))
		return false;
	json_set(json_at(body, "invocation"), "directory", json_object_new_string(workspace));
	for (size_t i = 1; i < a->operands.count; i++)
		if (!add_path(a, workspace, a->operands.items[i], &paths, e))
			return false;
	if (paths.count && !strv_has(&paths, ""))
		json_set(body, "paths", invocation_strings(paths.items));
	AUTO(buf) struct buf route = { 0 };
	buf_add_str(&route, "/api/checkpoint/");
	api_add_escaped(&route, a->operands.items[0]);
	buf_add_str(&route, "/restore");
	return undo_request(&api, a, route.data, body, e);
}
