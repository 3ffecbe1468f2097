/* Shared libraries that are too slow to load before the daemon starts. */
#include "daemon/base/library.h"

#include <dlfcn.h>

bool library_load(const char *file, const char *const *names, void *functions, struct err *e)
{
	void *library = dlopen(file, RTLD_LAZY), *found = library;
	for (size_t i = 0; found && names[i]; i++) {
		found = dlsym(library, names[i]);
		memcpy((char *)functions + i * sizeof(found), &found, sizeof(found));
	}
	return found || fail(e, ERR_UNSUPPORTED, 0, "%s", dlerror());
}
