/* Noting each draft, as a link from the data directory, so that a crash leaves none behind. */
#include "daemon/drafts.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/host.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#define PREFIX ".zuno-"

static char *note_path(const char *name)
{
	return xformat("%s/drafts/%s", host.dirs.data, name);
}

/* Without its note, as on a full disk, a draft still serves. */
char *draft_name(int directory)
{
	char *name = xformat(PREFIX "%s.tmp", id_new("tmp").text);
	AUTO(mem) char *handle = xformat("/proc/self/fd/%d", directory), *note = note_path(name);
	char place[PATH_MAX] = { 0 };
	if (readlink(handle, place, sizeof(place) - 1) > 0)
		(void)!symlink(place, note);
	return name;
}

void drop_draft(char **name)
{
	int problem = errno;
	AUTO(mem) char *note = *name ? note_path(*name) : NULL;
	if (note)
		unlink(note);
	free(TAKE(*name, NULL));
	errno = problem;
}

void drafts_recover(void)
{
	AUTO(mem) char *notes = note_path("");
	mkdir(notes, 0700);
	AUTO(strv) struct strv names = { 0 };
	file_list(notes, &names);
	STRV_EACH (noted, &names) {
		if (!str_after(noted, PREFIX))
			continue;
		AUTO(draft) char *name = xstrdup(noted);
		AUTO(mem) char *note = note_path(name), *draft = path_join(note, name);
		unlink(draft);
	}
}
