/* Which of many well-known names exist under a home directory. */
#include "daemon/sandbox/home_files.h"

#include "common/path.h"

#include <sys/stat.h>

void home_files_find(const char *home, const char *const *names, struct strv *out)
{
	for (; *names; names++) {
		AUTO(mem) char *path = path_join(home, *names);
		struct stat st;
		if (lstat(path, &st) == 0)
			strv_push(out, TAKE(path, NULL));
	}
}
