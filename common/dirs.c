/* Where Zuno keeps things. */
#include "common/dirs.h"

#include "common/path.h"

#include <pwd.h>

/* The XDG specification says to ignore a relative value. */
static const char *absolute(const struct strv *env, const char *name)
{
	const char *value = env_get(env, name);
	return value && *value == '/' ? value : NULL;
}

static char *place(const struct strv *env, const char *name, const char *base, const char *usual)
{
	const char *root = absolute(env, name);
	return root ? path_clean(root, "zuno") : path_clean(base, usual);
}

void dirs_init(struct dirs *d, const struct strv *env)
{
	const char *home = absolute(env, "HOME");
	const struct passwd *user = home ? NULL : getpwuid(getuid());
	d->home = path_clean("/", home ? home : user ? user->pw_dir : "/");
	d->config = place(env, "XDG_CONFIG_HOME", d->home, ".config/zuno");
	d->data = place(env, "XDG_DATA_HOME", d->home, ".local/share/zuno");
	d->runtime = place(env, "XDG_RUNTIME_DIR", d->data, "run");
}

void drop_dirs(struct dirs *d)
{
	free(d->home);
	free(d->config);
	free(d->data);
	free(d->runtime);
	*d = (struct dirs){ 0 };
}
