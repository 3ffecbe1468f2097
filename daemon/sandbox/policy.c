/* Building the sandbox policy from configuration and from what is on the disk. */
#include "daemon/sandbox/policy.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/sandbox/caches.h"
#include "daemon/sandbox/credentials.h"
#include "daemon/sandbox/home_files.h"
#include "daemon/sandbox/settings/files.h"

#include <pthread.h>
#include <pwd.h>
#include <sys/stat.h>

static void add_canonical(struct strv *places, const char *path)
{
	if (strv_has(places, path))
		return;
	AUTO(mem) char *real = file_real_path(path);
	strv_add_once(places, real);
}

static void add_configured(const struct policy_input *in, const char *key, struct strv *places)
{
	AUTO(strv) struct strv named = { 0 };
	config_paths(in->config, key, &named);
	STRV_EACH (path, &named)
		add_canonical(places, path);
}

static char *account_home;

static void find_account_home(void)
{
	char strings[16 << 10];
	struct passwd entry, *user = NULL;
	getpwuid_r(getuid(), &entry, strings, sizeof(strings), &user);
	account_home = xstrdup(user && *user->pw_dir == '/' ? user->pw_dir : host.dirs.home);
}

/* ssh and others go by the account's home, whatever HOME says. */
static void find_homes(struct resolved_policy *r, const struct policy_input *in)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find_account_home);
	add_canonical(&r->homes, in->invocation->dirs.home);
	add_canonical(&r->homes, host.dirs.home);
	add_canonical(&r->homes, account_home);
}

/* Returns where a path leads, which the caller frees. The links on the way are pinned, so that no
 * command can make it lead elsewhere. */
static char *pin_links(struct sandbox_policy *p, const char *path)
{
	char *real = file_real_path(path);
	if (!str_eq(real, path))
		file_find_links(path, &p->links);
	return real;
}

static void find_own_directories(struct resolved_policy *r, const struct policy_input *in,
				 struct strv *own)
{
	const struct dirs *asked = &in->invocation->dirs;
	const char *const spelled[] = { asked->config,	  asked->data,	  asked->runtime,
					host.dirs.config, host.dirs.data, host.dirs.runtime };
	for (size_t i = 0; i < COUNT(spelled); i++) {
		if (strv_has(&r->own, spelled[i]))
			continue;
		AUTO(mem) char *real = pin_links(&r->confinement, spelled[i]);
		strv_add_once(own, real);
		strv_add_once(&r->own, real);
		strv_add_once(&r->own, spelled[i]);
	}
}

static const char *home_within(const struct resolved_policy *r, const char *directory)
{
	STRV_EACH (home, &r->homes)
		if (path_within(home, directory))
			return home;
	return NULL;
}

static bool add_roots(struct resolved_policy *r, const struct policy_input *in,
		      const struct strv *own, struct err *e)
{
	struct sandbox_policy *p = &r->confinement;
	add_configured(in, "sandbox.writableRoots", &r->roots);
	if (p->mode == SANDBOX_READ_ONLY)
		return true;
	if (p->mode == SANDBOX_FULL_ACCESS || !home_within(r, p->workspace) ||
	    policy_covers(&r->roots, p->workspace))
		strv_add(&p->writable, p->workspace);

	bool sound = true;
	STRV_EACH (root, &r->roots) {
		struct stat st;
		if (stat(root, &st) < 0 || !S_ISDIR(st.st_mode))
			sound = fail(
				e, ERR_CONFIG, 0,
				"sandbox.writableRoots: %s is not a directory that exists; create "
				"it or remove the entry",
				root);
		else if (policy_covers(own, root))
			sound = fail(
				e, ERR_CONFIG, 0,
				"sandbox.writableRoots: %s belongs to Zuno itself; remove the entry",
				root);
		else
			strv_add_once(&p->writable, root);
	}
	return sound;
}

/* The user's shell may have reached the workspace through a link under /tmp, which a command's
 * private /tmp lacks. That spelling is made to work in the sandbox too. */
static void add_alias(struct resolved_policy *r, const struct policy_input *in)
{
	const char *spelled = env_get(&in->invocation->env, "PWD");
	if (!spelled || *spelled != '/' || str_eq(spelled, r->confinement.workspace))
		return;
	AUTO(mem) char *alias = path_clean("/", spelled);
	AUTO(mem) char *real = realpath(alias, NULL);
	if (str_eq(real, r->confinement.workspace) && !str_eq(real, alias)) {
		strv_add(&r->confinement.aliases, alias);
		strv_add(&r->roots, alias);
	}
}

/* A link, or a path through one that a command could replace, cannot be pinned. */
static bool check_protected(const struct resolved_policy *r, const char *path, struct err *e)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return fail(
			e, ERR_CONFIG, 0,
			"sandbox.protectedPaths: %s does not exist; create it or remove the entry",
			path);
	for (AUTO(mem) char *at = xstrdup(path); *at; *strrchr(at, '/') = 0)
		if ((str_eq(at, path) || (policy_covers(&r->confinement.writable, at))) &&
		    lstat(at, &st) == 0 && S_ISLNK(st.st_mode))
			return fail(
				e, ERR_CONFIG, 0,
				"sandbox.protectedPaths: %s is a symbolic link, which cannot be "
				"protected; name the real path instead",
				at);
	return true;
}

static bool protect_configured(struct resolved_policy *r, const struct policy_input *in,
			       struct err *e)
{
	AUTO(strv) struct strv named = { 0 };
	config_paths(in->config, "sandbox.protectedPaths", &named);
	bool sound = true;
	STRV_EACH (path, &named) {
		sound = sound && check_protected(r, path, e);
		add_canonical(&r->confinement.protected, path);
	}
	return sound;
}

static void protect_input(struct sandbox_policy *p, const struct strv *own, const char *path)
{
	if (strv_has(&p->protected, path))
		return;
	AUTO(mem) char *real = pin_links(p, path);
	if (!policy_covers(own, real))
		strv_add_once(&p->protected, real);
}

/* The broker refuses one of the directories if it is a link. */
static void protect_own_names(struct sandbox_policy *p, const struct strv *own, const char *root)
{
	static const char *const directories[] = { ".zuno", ".agents" };
	static const char *const files[] = { "zuno.json", "zuno.jsonc" };
	for (size_t i = 0; i < COUNT(directories); i++) {
		AUTO(mem) char *path = path_join(root, directories[i]);
		strv_add_once(&p->protected, path);
	}
	for (size_t i = 0; i < COUNT(files); i++) {
		AUTO(mem) char *path = path_join(root, files[i]);
		protect_input(p, own, path);
	}
}

/* A mount can hide only a directory that exists. If one of Zuno's own were missing under a writable
 * root, a command could create it and put a trusted configuration inside. */
static bool create_own_directories(const struct sandbox_policy *p, const struct strv *own,
				   struct err *e)
{
	STRV_EACH (directory, own)
		if (policy_covers(&p->writable, directory) && access(directory, F_OK) < 0 &&
		    !file_make_dirs(directory, 0700, e))
			return false;
	return true;
}

static void protect_zuno(struct resolved_policy *r, const struct policy_input *in,
			 const struct strv *own)
{
	struct sandbox_policy *p = &r->confinement;
	protect_own_names(p, own, p->workspace);
	STRV_EACH (root, &p->writable)
		protect_own_names(p, own, root);
	STRV_EACH (input, config_inputs(in->config))
		protect_input(p, own, input);
	STRV_EACH (program, &host.programs)
		strv_add(&p->protected, program);
}

/* Metadata that sandbox.protectedPaths names stays closed to Git as well. */
static void protect_metadata(struct resolved_policy *r, const char *path)
{
	if (strv_has(&r->confinement.protected, path))
		return;
	strv_add(&r->confinement.protected, path);
	strv_add(&r->metadata, path);
}

static void protect_git(struct resolved_policy *r, const struct policy_input *in)
{
	git_places_add(&r->git, r->confinement.workspace, in->invocation);
	STRV_EACH (root, &r->confinement.writable) {
		if (!str_eq(root, r->confinement.workspace))
			git_places_add(&r->git, root, in->invocation);
		AUTO(mem) char *marker = path_join(root, ".git");
		protect_metadata(r, marker);
	}
	STRV_EACH (marker, &r->git.markers)
		protect_metadata(r, marker);
	STRV_EACH (store, &r->git.stores)
		protect_metadata(r, store);
	STRV_EACH (source, &r->git.sources)
		add_canonical(&r->confinement.protected, source);
}

/* A history file that is a link to /dev/null holds no secret. */
static void hide_unless_exposed(struct sandbox_policy *p, const char *path)
{
	AUTO(mem) char *real = file_real_path(path);
	if (!policy_covers(&p->exposed, real) && !str_after(real, "/dev/"))
		strv_add_once(&p->hidden, real);
}

static void hide_store(struct sandbox_policy *p, const char *store)
{
	if (credential_is_rewritten(store) && !strv_has(&p->hidden, store))
		add_canonical(&p->unwatched, store);
	hide_unless_exposed(p, store);
}

/* Only stores that exist are listed: `read` and `edit` rules speak for the others. Those that hold
 * settings too are left to the caller, in `mixed`. */
static void hide_stores(struct resolved_policy *r, const struct policy_input *in,
			struct strv *mixed)
{
	struct sandbox_policy *p = &r->confinement;
	STRV_EACH (home, &r->homes) {
		AUTO(strv) struct strv stores = { 0 };
		home_files_find(home, credential_stores, &stores);
		STRV_EACH (store, &stores)
			if (settings_files_include(path_within(store, home)))
				add_canonical(mixed, store);
			else
				hide_store(p, store);
	}
	AUTO(strv) struct strv system = { 0 }, moved = { 0 }, usual = { 0 };
	if (geteuid() == 0)
		home_files_find("/", credential_system_stores, &system);
	STRV_EACH (store, &system)
		hide_store(p, store);

	/* A store that a variable has moved into the workspace is part of the work, and stays. */
	credentials_find_moved(credential_stores, &in->invocation->env, in->invocation->dirs.home,
			       &moved, &usual);
	for (size_t i = 0; i < moved.count; i++) {
		if (path_within(moved.items[i], p->workspace) || home_within(r, moved.items[i]))
			continue;
		if (settings_files_include(usual.items[i]))
			add_canonical(mixed, moved.items[i]);
		else
			hide_unless_exposed(p, moved.items[i]);
	}
}

/* Commands get the settings of a file that holds credentials too, unless it is hidden for another
 * reason: by the user, or as what a link makes it. */
static void hide_credentials(struct resolved_policy *r, const struct policy_input *in)
{
	struct sandbox_policy *p = &r->confinement;
	AUTO(strv) struct strv stores = { 0 }, passed = { 0 };
	AUTO(settings_files) struct settings_files files = { 0 };
	hide_stores(r, in, &stores);
	json_to_strv(config_get(in->config, "sandbox.passEnv"), &passed);
	settings_files_find(&r->homes, &in->invocation->env, &passed, &files);
	for (const struct settings_file *f = files.items; f && f < files.items + files.count; f++) {
		bool is_work = path_within(f->path, p->workspace) && !home_within(r, p->workspace);
		if (policy_covers(&p->hidden, f->path) || policy_covers(&p->exposed, f->path) ||
		    !(strv_has(&stores, f->path) || (f->mixed && !is_work)))
			continue;
		strv_add(&p->hidden, f->path);
		if (*f->text && p->stand_ins.count < 2 * STAND_INS_MAX)
			strv_extend(&p->stand_ins, (char *const[]){ f->path, f->text, NULL });
	}
	STRV_EACH (store, &stores)
		hide_unless_exposed(p, store);
}

/* Configuration, and a file that it reads, may hold keys. Within a project it is part of the work.
 */
static void hide_configuration(struct resolved_policy *r, const struct policy_input *in)
{
	struct sandbox_policy *p = &r->confinement;
	const char *worktree = config_worktree(in->config);
	const char *project = home_within(r, worktree) ? p->workspace : worktree;
	STRV_EACH (input, config_inputs(in->config)) {
		struct stat st;
		if (!policy_covers(&p->hidden, input) && !policy_covers(&p->writable, input) &&
		    !path_within(input, project) && lstat(input, &st) == 0 && S_ISREG(st.st_mode))
			hide_unless_exposed(p, input);
	}
}

static void hide(struct resolved_policy *r, const struct policy_input *in, const struct strv *own)
{
	struct sandbox_policy *p = &r->confinement;
	strv_extend(&p->hidden, own->items);
	AUTO(strv) struct strv patterns = { 0 }, named = { 0 };
	config_paths(in->config, "sandbox.hiddenPaths", &patterns);
	STRV_EACH (pattern, &patterns)
		file_find_matches(pattern, &named);
	strv_extend(&named, in->denied_paths.items);
	STRV_EACH (path, &named)
		add_canonical(&p->hidden, path);

	/* Exposing lifts what Zuno hides unasked, and nothing else. */
	AUTO(strv) struct strv exposed = { 0 };
	add_configured(in, "sandbox.exposedPaths", &exposed);
	STRV_EACH (path, &exposed)
		if (!policy_covers(&p->hidden, path))
			strv_add(&p->exposed, path);
	if (p->mode != SANDBOX_FULL_ACCESS) {
		hide_credentials(r, in);
		hide_configuration(r, in);
	}
}

static bool is_temporary(const char *path)
{
	return str_after(path, "/tmp/") || str_after(path, "/var/tmp/") ||
	       str_after(path, "/dev/shm/");
}

/* Mounts the host's own directory where a private /tmp or a cache's overlay would cover it. An
 * overlay does show the files, but Git does not look for a repository across its edge. */
static void show_through(struct sandbox_policy *p, const char *path)
{
	if ((is_temporary(path) || policy_covers(&p->caches, path)) &&
	    !path_within(path, p->workspace) && !policy_covers(&p->writable, path) &&
	    !strv_has(&p->exposed, path) && !policy_covers(&p->hidden, path))
		strv_add(&p->exposed, path);
}

/* Work in the workspace depends on the homes and on its repository, wherever those lie. */
static void show_surroundings(struct resolved_policy *r, const struct policy_input *in)
{
	const struct strv *const needed[] = { &r->homes, &r->git.worktrees, &r->git.stores };
	for (size_t i = 0; i < COUNT(needed); i++)
		STRV_EACH (path, needed[i])
			show_through(&r->confinement, path);
	/* HOME may lead there through a link. */
	show_through(&r->confinement, in->invocation->dirs.home);
}

static void hold_to_parent(struct sandbox_policy *p, const struct resolved_policy *parent)
{
	for (size_t i = p->writable.count; i-- > 0;)
		if (policy_access(parent, p->writable.items[i]).kind != PATH_WRITABLE)
			strv_remove(&p->writable, i);
	for (size_t i = p->allowed_domains.count; i-- > 0;)
		if (!parent->confinement.network &&
		    !strv_has(&parent->confinement.allowed_domains, p->allowed_domains.items[i]))
			strv_remove(&p->allowed_domains, i);
	for (size_t i = p->exposed.count; i-- > 0;)
		if (policy_access(parent, p->exposed.items[i]).kind == PATH_HIDDEN)
			strv_remove(&p->exposed, i);
	for (size_t i = p->stand_ins.count; i > 0; i -= 2) {
		const char *path = p->stand_ins.items[i - 2];
		if (policy_covers(&parent->confinement.hidden, path) &&
		    !strv_has(&parent->confinement.stand_ins, path)) {
			strv_remove(&p->stand_ins, i - 1);
			strv_remove(&p->stand_ins, i - 2);
		}
	}
	p->loopback = p->loopback && parent->confinement.loopback;
	STRV_EACH (path, &parent->confinement.hidden)
		strv_add_once(&p->hidden, path);
	/* The parent's guarded paths are not inherited but found again: a server may have stopped.
	 */
	STRV_EACH (path, &parent->confinement.protected)
		if (!strv_has(&parent->guarded, path))
			strv_add_once(&p->protected, path);
	STRV_EACH (path, &parent->confinement.links)
		strv_add_once(&p->links, path);
}

static void set_scalars(struct resolved_policy *r, const struct policy_input *in)
{
	struct sandbox_policy *p = &r->confinement;
	p->mode = resolver_mode(&in->request);
	p->network = resolver_network(&in->request);
	/* A subagent works in its parent's /tmp, and reaches its parent's servers. */
	p->session = xstrdup(in->parent ? in->parent->confinement.session : in->session);
	p->workspace = xstrdup(in->invocation->directory);
	p->max_processes = config_int(in->config, "sandbox.limits.processes");
	p->max_tmp_bytes = config_int(in->config, "sandbox.limits.tmpBytes");
	p->max_memory_bytes = config_int(in->config, "sandbox.limits.memoryBytes");
	if (!p->network) {
		p->loopback = config_bool(in->config, "sandbox.loopback");
		json_to_strv(config_get(in->config, "sandbox.allowedDomains"), &p->allowed_domains);
	}
}

static void add_private_places(struct resolved_policy *r, const struct policy_input *in)
{
	struct sandbox_policy *p = &r->confinement;
	AUTO(mem) char *tmp = host_session_path(p->session, "tmp");
	p->tmp = file_real_path(tmp);
	p->cache_store = caches_store(p->workspace);
	AUTO(strv) struct strv caches = { 0 };
	caches_find(in->invocation, &caches);
	STRV_EACH (cache, &caches) {
		AUTO(mem) char *real = file_real_path(cache);
		if (policy_access(r, real).kind == PATH_OUTSIDE && !home_within(r, real) &&
		    !policy_covers(&p->caches, real))
			strv_push(&p->caches, TAKE(real, NULL));
	}
}

bool policy_build(const struct policy_input *in, struct resolved_policy *r, struct err *e)
{
	*r = (struct resolved_policy){ 0 };
	struct sandbox_policy *p = &r->confinement;
	set_scalars(r, in);
	find_homes(r, in);
	AUTO(strv) struct strv own = { 0 };
	find_own_directories(r, in, &own);

	bool sound = add_roots(r, in, &own, e);
	add_alias(r, in);
	sound = protect_configured(r, in, e) && sound;
	sound = create_own_directories(p, &own, e) && sound;
	protect_zuno(r, in, &own);
	protect_git(r, in);
	hide(r, in, &own);
	if (p->mode == SANDBOX_WORKSPACE_WRITE)
		add_private_places(r, in);
	show_surroundings(r, in);
	if (in->parent)
		hold_to_parent(p, in->parent);

	if (policy_covers(&own, p->workspace)) {
		strv_add_once(&p->hidden, p->workspace);
		sound = fail(e, ERR_CONFIG, 0,
			     "%s belongs to Zuno itself, and cannot be a workspace", p->workspace);
	}
	return sound || p->mode == SANDBOX_FULL_ACCESS;
}

void drop_resolved_policy(struct resolved_policy *r)
{
	drop_policy(&r->confinement);
	drop_strv(&r->own);
	drop_strv(&r->roots);
	drop_strv(&r->homes);
	drop_git_places(&r->git);
	drop_strv(&r->metadata);
	drop_strv(&r->guarded);
	drop_strv(&r->guard_reasons);
}

bool policy_check_workspace(const struct resolved_policy *r, struct err *e)
{
	const struct sandbox_policy *p = &r->confinement;
	const char *home = home_within(r, p->workspace);
	if (!home || p->mode != SANDBOX_WORKSPACE_WRITE || strv_has(&p->writable, p->workspace))
		return true;
	return fail(
		e, ERR_CONFIG, 0,
		"%s %s your home directory, so it cannot be a writable workspace: a command could "
		"change start-up files such as .bashrc. Work in a project's directory, use "
		"`--sandbox read-only`, or name it in sandbox.writableRoots",
		p->workspace, str_eq(home, p->workspace) ? "is" : "holds");
}
