/* The space that the ledgers of all workspaces take, and may take. */
#include "daemon/undo/space.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/digest.h"
#include "daemon/base/host.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#define SUFFIX ".db"
/* For all ledgers together, unless half of the disk is less. */
#define CAP (INT64_C(4) << 30)
/* What they leave free, unless a tenth of the disk is less. */
#define RESERVE (INT64_C(1) << 30)

char *space_directory(void)
{
	return path_join(host.dirs.data, "checkpoints");
}

char *space_ledger_name(const char *workspace)
{
	return xformat("%s" SUFFIX, digest_of_str(workspace).hex);
}

void space_ledger_names(struct strv *out)
{
	AUTO(mem) char *directory = space_directory();
	AUTO(strv) struct strv names = { 0 };
	file_list(directory, &names);
	STRV_EACH (name, &names)
		if (str_ends(name, SUFFIX))
			strv_add(out, name);
}

struct space space_measure(void)
{
	AUTO(mem) char *directory = space_directory();
	AUTO(strv) struct strv names = { 0 };
	struct statvfs disk;
	if (statvfs(directory, &disk) < 0)
		return (struct space){ 0 };
	int64_t size = (int64_t)(disk.f_blocks * disk.f_frsize);
	int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
	struct space space = { .cap = MIN(CAP, size / 2),
			       .spare = available - MIN(RESERVE, size / 10) };
	space_ledger_names(&names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *path = path_join(directory, name);
		struct stat st;
		space.used += stat(path, &st) == 0 ? st.st_size : 0;
	}
	return space;
}
