/* Shared libraries that are too slow to load before the daemon starts.
 *
 * List a library's functions in a macro that applies its argument to each name. LIBRARY_MEMBER then
 * makes a struct of pointers to them, and LIBRARY_NAME the names that library_load takes. */
#pragma once

#include "common/err.h"

/* For a file that includes libxml2's headers. */
#define LIBRARY_XML (LIBXML_VERSION >= 21400 ? "libxml2.so.16" : "libxml2.so.2")

#define LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name) #name,

/* Fills the struct at `functions`. `names` ends in NULL. Blocks. */
bool library_load(const char *file, const char *const *names, void *functions, struct err *e);
