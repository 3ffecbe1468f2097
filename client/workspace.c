/* Finding the sessions of a workspace. */
#include "client/workspace.h"

#include "client/invocation.h"
#include "common/mem.h"

bool workspace_add_query(const struct args *a, struct buf *path, struct err *e)
{
	AUTO(mem) char *directory = NULL;
	if (!invocation_directory(a, &directory, e))
		return false;
	AUTO(mem) char *canonical = realpath(directory, NULL);
	api_add_query(path, "directory", canonical ?: directory);
	return true;
}

bool workspace_session(struct api *api, const struct args *a, const char *kind, char **id,
		       struct err *e)
{
	if ((*id = xstrdup(a->values[OPT_SESSION])))
		return true;
	AUTO(buf) struct buf path = { 0 };
	AUTO(json) json_object *sessions = NULL;
	buf_add_str(&path, "/api/session?limit=1");
	api_add_query(&path, "kind", kind);
	if (!workspace_add_query(a, &path, e) ||
	    !api_call(api, "GET", path.data, NULL, &sessions, e))
		return false;
	if (json_count(sessions))
		*id = xstrdup(json_str(json_object_array_get_idx(sessions, 0), "id"));
	return *id || fail(e, ERR_NOT_FOUND, 0,
			   "this workspace has no session yet; `zuno session list` shows those "
			   "of others");
}
