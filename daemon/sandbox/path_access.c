/* What a finished policy lets a path do, and the part of it that the broker is given. */
#include "daemon/sandbox/policy.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/sandbox/guards.h"

size_t policy_depth(const struct strv *places, const char *path)
{
	size_t deepest = 0;
	STRV_EACH (place, places)
		if (path_within(path, place) && strlen(place) > deepest)
			deepest = strlen(place);
	return deepest;
}

bool policy_covers(const struct strv *places, const char *path)
{
	return policy_depth(places, path) > 0;
}

/* The workspace, writable roots and exposed paths stay visible inside a hidden or private place.
 * This is the depth of the deepest of them that holds the path; as with mounts, the deepest entry
 * wins. */
static size_t depth_shown(const struct sandbox_policy *p, const char *path)
{
	size_t shown = path_within(path, p->workspace) ? strlen(p->workspace) : 0;
	size_t writable = policy_depth(&p->writable, path),
	       exposed = policy_depth(&p->exposed, path);
	shown = writable > shown ? writable : shown;
	return exposed > shown ? exposed : shown;
}

static bool is_in_git_directory(const char *path)
{
	return strstr(path, "/.git/") || str_ends(path, "/.git");
}

struct path_access policy_access(const struct resolved_policy *r, const char *path)
{
	const struct sandbox_policy *p = &r->confinement;
	bool read_only = p->mode == SANDBOX_READ_ONLY;
	const char *in_tmp = p->tmp ? path_within(path, p->tmp) : NULL;
	size_t hidden = policy_depth(&p->hidden, path);
	if (!in_tmp && hidden && hidden >= depth_shown(p, path))
		return (struct path_access){
			PATH_HIDDEN,
			"is hidden by the sandbox: it is a credential store "
			"(see sandbox.exposedPaths), one of Zuno's own directories, or "
			"named by sandbox.hiddenPaths or a `read` deny"
		};
	if (read_only)
		return (struct path_access){
			PATH_READ_ONLY, "cannot be written: the agent or sandbox.mode is read-only"
		};
	if (in_tmp)
		return (struct path_access){ PATH_WRITABLE, NULL };

	size_t writable = policy_depth(&p->writable, path),
	       protected = policy_depth(&p->protected, path);
	/* Nested repositories have no mount, so here they go by name. */
	if (policy_covers(&r->metadata, path) || is_in_git_directory(path + writable))
		return (struct path_access){ PATH_READ_ONLY,
					     "is Git metadata, which only an authorized "
					     "`git` command may write" };
	const char *guarded = guards_reason(r, path, writable);
	if (guarded)
		return (struct path_access){ PATH_READ_ONLY, guarded };
	if ((protected && protected >= writable) || (writable && strv_has(&p->links, path)))
		return (struct path_access){
			PATH_READ_ONLY,
			"is protected: it is named by sandbox.protectedPaths, or holds "
			"Zuno's configuration or programs, or what Git will run"
		};
	if (hidden > writable || (!writable && p->mode != SANDBOX_FULL_ACCESS))
		return (struct path_access){ PATH_OUTSIDE,
					     "is outside the workspace and sandbox.writableRoots" };
	return (struct path_access){ PATH_WRITABLE, NULL };
}

char *policy_private_path(const struct resolved_policy *r, const char *path)
{
	const struct sandbox_policy *p = &r->confinement;
	const char *rest = p->tmp ? path_within(path, "/tmp") : NULL;
	if (!rest || depth_shown(p, path) >= strlen("/tmp") || policy_covers(&p->aliases, path))
		return NULL;
	return path_clean(p->tmp, rest);
}

void policy_for(const struct resolved_policy *r, enum policy_use use, struct sandbox_policy *out)
{
	const struct sandbox_policy *p = &r->confinement;
	*out = (struct sandbox_policy){
		.mode = use == POLICY_HELPER ? SANDBOX_READ_ONLY : p->mode,
		.session = xstrdup(p->session),
		.workspace = xstrdup(p->workspace),
		.tmp = xstrdup(p->tmp),
		.max_processes = p->max_processes,
		.max_tmp_bytes = p->max_tmp_bytes,
		.max_memory_bytes = p->max_memory_bytes,
	};
	strv_extend(&out->hidden, p->hidden.items);
	STRV_EACH (path, &p->unwatched)
		if (use != POLICY_HELPER || !strv_has(&r->guarded, path))
			strv_add(&out->unwatched, path);
	strv_extend(&out->stand_ins, p->stand_ins.items);
	strv_extend(&out->exposed, p->exposed.items);
	strv_extend(&out->aliases, p->aliases.items);
	if (use == POLICY_HELPER) {
		STRV_EACH (root, &p->writable)
			if (!str_eq(root, p->workspace))
				strv_add_once(&out->exposed, root);
		return;
	}

	out->network = p->network;
	out->loopback = p->loopback;
	out->cache_store = xstrdup(p->cache_store);
	strv_extend(&out->allowed_domains, p->allowed_domains.items);
	strv_extend(&out->caches, p->caches.items);
	strv_extend(&out->writable, p->writable.items);
	bool git = use == POLICY_GIT && p->mode == SANDBOX_WORKSPACE_WRITE;
	STRV_EACH (store, &r->git.stores)
		if (git && !policy_covers(&out->writable, store) &&
		    policy_depth(&p->hidden, store) <= depth_shown(p, store))
			strv_add(&out->writable, store);

	/* What no writable root holds is read-only already, and needs no mount. */
	STRV_EACH (path, &p->protected)
		if (policy_covers(&out->writable, path) && !(git && strv_has(&r->metadata, path)))
			strv_add(&out->protected, path);
	STRV_EACH (path, &p->links)
		if (policy_covers(&out->writable, path))
			strv_add(&out->links, path);
}
