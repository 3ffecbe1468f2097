/* The directories of a project that hold other people's files, or what a tool has made. */
#include "daemon/sandbox/dependency_dirs.h"

static const char *const names[] = {
	"node_modules", "bower_components", "vendor", "site-packages", ".venv", "venv", ".tox",
	"Pods",		"target",	    "build",  "_build",	       "_deps", "deps", "dist",
	".cache",	".terraform",	    ".yarn",  ".pnpm-store",
};

bool is_dependency_directory(const char *name, size_t size)
{
	for (size_t i = 0; i < COUNT(names); i++)
		if (*name == *names[i] && strncmp(name, names[i], size) == 0 && !names[i][size])
			return true;
	return false;
}
