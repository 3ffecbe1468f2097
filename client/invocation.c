/* The circumstances of this process. */
#include "client/invocation.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/rlimits.h"

#include <sys/stat.h>

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;
	return stat(one, &a) == 0 && stat(other, &b) == 0 && file_is_same(&a, &b);
}

bool invocation_directory(const struct args *a, char **out, struct err *e)
{
	const char *named = a->values[OPT_DIR];
	if (named && *named == '/') {
		*out = xstrdup(named);
		return true;
	}
	/* The shell's spelling, where it is true, keeps the links that the user came through. */
	const char *spelled = getenv("PWD");
	AUTO(mem)
	char *here = spelled && *spelled == '/' && same_file(spelled, ".") ? xstrdup(spelled)
									   : getcwd(NULL, 0);
	if (!here)
		return fail(e, ERR_INVALID, errno,
			    "change directory, or give --dir: the current one cannot be found");
	*out = named ? path_join(here, named) : TAKE(here, NULL);
	return true;
}

struct dirs invocation_dirs(void)
{
	AUTO(strv) struct strv env = { 0 };
	struct dirs dirs = { 0 };
	strv_extend(&env, environ);
	dirs_init(&dirs, &env);
	return dirs;
}

json_object *invocation_strings(char *const *items)
{
	json_object *array = json_object_new_array();
	for (; items && *items; items++)
		json_push(array, json_object_new_string(*items));
	return array;
}

const char *invocation_limits(void)
{
	static char *text;
	if (!text) {
		const struct rlimits own = rlimits_own();
		text = rlimits_format(&own);
	}
	return text;
}

bool invocation_body(const struct args *a, json_object **out, struct err *e)
{
	AUTO(mem) char *directory = NULL;
	if (!invocation_directory(a, &directory, e))
		return false;
	mode_t mask = umask(0);
	umask(mask);
	*out = json_object_new_object();
	args_copy(a, OPT_AGENT, *out, "agent");
	json_object *invocation = json_set(*out, "invocation", json_object_new_object());
	json_set(invocation, "directory", json_object_new_string(directory));
	json_set(invocation, "env", invocation_strings(environ));
	json_set_int(invocation, "umask", mask);
	json_set_str(invocation, "limits", invocation_limits());
	args_copy(a, OPT_SANDBOX, invocation, "sandbox");
	args_copy(a, OPT_SANDBOX_BACKEND, invocation, "sandboxBackend");
	args_copy(a, OPT_SANDBOX_ON_UNAVAILABLE, invocation, "sandboxOnUnavailable");
	return true;
}
