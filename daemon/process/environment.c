/* The environment that a command gets. */
#include "daemon/process/environment.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/mask/variables.h"
#include "daemon/sandbox/caches.h"
#include "daemon/sandbox/policy.h"

#include <fnmatch.h>

/* Kept even when configuration reads them, as it may to spell a path. */
static const char *const essential[] = { "HOME", "PATH", "USER", "LOGNAME", "SHELL", "PWD", "LANG",
					 "LC_*", "TERM", "TZ",	 "TMPDIR",  "XDG_*", NULL };

/* These name places that a confined command cannot use, or configuration that it may not see. */
static const char *const host_only[] = { "SSH_AUTH_SOCK",
					 "SSH_AGENT_PID",
					 "GPG_AGENT_INFO",
					 "DBUS_SESSION_BUS_ADDRESS",
					 "XDG_RUNTIME_DIR",
					 "ZUNO_CONFIG_CONTENT",
					 NULL };

static const char *const unattended[][2] = {
	{ "PAGER", "cat" },
	{ "GIT_PAGER", "cat" },
	{ "MANPAGER", "cat" },
	{ "EDITOR", "true" },
	{ "VISUAL", "true" },
	{ "GIT_EDITOR", "true" },
	{ "GIT_TERMINAL_PROMPT", "0" },
	{ "GIT_SEQUENCE_EDITOR", "true" },
};

static bool matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (**patterns == *name && fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

static bool is_passed(const struct authority *a, const char *name)
{
	JSON_EACH (pattern, config_get(a->config, "sandbox.passEnv"))
		if (fnmatch(json_object_get_string(pattern), name, 0) == 0)
			return true;
	return false;
}

bool environment_withholds(const struct authority *a, const char *entry)
{
	AUTO(mem) char *name = xstrndup(entry, strcspn(entry, "="));
	/* With this, a command could answer its own asks. */
	if (str_eq(name, "ZUNO_SERVER_PASSWORD"))
		return true;
	if (a->policy.confinement.mode == SANDBOX_FULL_ACCESS || matches(essential, name))
		return false;
	return (credential_variable(entry) || strv_has(config_variables(a->config), name)) &&
	       !is_passed(a, name);
}

static void fit_to_sandbox(const struct authority *a, struct strv *env)
{
	static const char *const temporary[] = { "TMPDIR", "TMP", "TEMP" };
	for (size_t i = 0; i < COUNT(temporary); i++) {
		const char *place = env_get(env, temporary[i]);
		AUTO(mem) char *real = place ? realpath(place, NULL) : NULL;
		if (place && (!real || policy_access(&a->policy, real).kind != PATH_WRITABLE))
			env_set(env, temporary[i], "/tmp");
	}
	for (const char *const *name = host_only; *name; name++)
		if (env_get(env, *name) && !is_passed(a, *name))
			env_set(env, *name, NULL);
	/* Root's tar fails if it cannot restore owners, and a sandbox knows only one user. */
	if (geteuid() == 0 && !env_get(env, "TAR_OPTIONS"))
		env_set(env, "TAR_OPTIONS", "--no-same-owner");
	if (a->policy.confinement.caches.count)
		caches_redirect(a->invocation, env);
}

/* Shells take PWD on trust if it leads to where they are, and so keep the user's spelling. */
static void set_directory(const struct authority *a, const char *directory, struct strv *env)
{
	const char *rest = path_within(directory, a->policy.confinement.workspace);
	AUTO(mem)
	char *spelled = rest && a->policy.confinement.aliases.count
				? path_clean(a->policy.confinement.aliases.items[0], rest)
				: xstrdup(directory);
	env_set(env, "PWD", spelled);
}

static void export_flag(struct strv *env, const char *name, const char *value)
{
	if (value)
		env_set(env, name, value);
}

void environment_build(const struct authority *a, const struct launch *l, struct strv *env)
{
	const struct invocation *i = a->invocation;
	STRV_EACH (entry, &i->env)
		if (!environment_withholds(a, entry))
			strv_add(env, entry);
	if (a->resolution.kind == RESOLUTION_CONFINED && !l->host)
		fit_to_sandbox(a, env);
	/* Unlike the session's /tmp, this goes with the sandbox, and so does what a server leaves.
	 */
	if (a->resolution.kind == RESOLUTION_CONFINED && l->resident && l->read_only)
		env_set(env, "TMPDIR", "/var/tmp");
	set_directory(a, l->directory ?: i->directory, env);
	export_flag(env, "ZUNO_SANDBOX_MODE", i->sandbox_mode);
	export_flag(env, "ZUNO_SANDBOX_BACKEND", i->backend_answered ? NULL : i->sandbox_backend);
	export_flag(env, "ZUNO_SANDBOX_ON_UNAVAILABLE", i->sandbox_on_unavailable);
	/* A nested zuno must not be a read-only agent's way to write. A host's server is no one
	 * agent's. */
	if (a->policy.confinement.mode == SANDBOX_READ_ONLY && !(l->host && l->resident))
		env_set(env, "ZUNO_SANDBOX_MODE", sandbox_mode_name(SANDBOX_READ_ONLY));
	for (size_t n = 0; l->unattended && n < COUNT(unattended); n++)
		env_set(env, unattended[n][0], unattended[n][1]);
	JSON_MEMBERS (name, value, l->environment)
		env_set(env, name, json_object_get_string(value));
}

void environment_for_git(struct strv *env)
{
	const char *given = env_get(env, "GIT_CONFIG_PARAMETERS");
	AUTO(mem)
	char *settings = xformat("%s%s'gc.autoDetach=false' 'maintenance.autoDetach=false'",
				 given ?: "", given ? " " : "");
	env_set(env, "GIT_CONFIG_PARAMETERS", settings);
}
