/* Whether a command is the program that its name suggests. */
#include "daemon/permission/shell/identity.h"

bool identity_depends_on(const char *assignment)
{
	static const char names[] =
		"PATH LD_* BASH* ENV CDPATH PS4 SHELLOPTS HOME XDG_CONFIG_HOME GIT_EXEC_PATH "
		"GIT_CONFIG* GIT_TEMPLATE_DIR GIT_PROXY_COMMAND RIPGREP_CONFIG_PATH GCONV_PATH "
		"*" HOLE "*";
	AUTO(mem) char *name = xstrndup(assignment, strcspn(assignment, "=+"));
	return among_patterns(names, name) &&
	       !among_patterns("GIT_CONFIG*=/dev/null GIT_CONFIG_NOSYSTEM=*", assignment);
}

bool identity_is_genuine(const struct run *run)
{
	for (size_t i = 0; i < run->assignments.count; i++)
		if (identity_depends_on(run->assignments.items[i].text))
			return false;
	if (!run->args.count || run->program == run->args.items->text)
		return true;
	const char *path = run->args.items->text;
	AUTO(mem) char *directory = xstrndup(path, run->program - path);
	return among("/bin/ /usr/bin/ /usr/local/bin/", directory);
}
