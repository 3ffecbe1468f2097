/* Noting each draft, as a link from the data directory, so that a crash leaves none behind. */
#include "daemon/base/drafts.h"

#include "common/file.h"
#include "common/id.h"
#include "common/link_walk.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"

#include <errno.h>
#include <sys/stat.h>

#define PREFIX ".zuno-"
#define MADE "made-"

static char *note_path(const char *name)
{
	return xformat("%s/drafts/%s", host.dirs.data, name);
}

/* Without its note, as on a full disk, a draft still serves. */
static char *noted(char *take_name, int directory, const char *below)
{
	AUTO(mem) char *place = file_path_of(directory), *note = note_path(take_name);
	AUTO(mem) char *target = place && below ? path_join(place, below) : NULL;
	if (place)
		(void)!symlink(target ?: place, note);
	return take_name;
}

char *draft_name(int directory)
{
	return noted(xformat(PREFIX "%s.tmp", id_new("tmp").text), directory, NULL);
}

char *draft_directory(int parent, const char *name)
{
	return noted(xformat(MADE "%s", id_new("dir").text), parent, name);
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

void draft_discard(int directory, char **name)
{
	int problem = errno;
	if (*name)
		unlinkat(directory, *name, 0);
	drop_draft(name);
	errno = problem;
}

void drafts_recover(void)
{
	AUTO(mem) char *notes = note_path("");
	mkdir(notes, 0700);
	AUTO(strv) struct strv names = { 0 }, made = { 0 };
	size_t removed = 0;
	file_list(notes, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *note = note_path(name), *draft = path_join(note, name);
		AUTO(mem) char *place = link_read(note);
		if (str_after(name, PREFIX))
			removed += unlink(draft) == 0;
		else if (str_after(name, MADE) && place)
			strv_add(&made, place);
	}
	/* A directory sorts before those in it. */
	strv_sort(&made);
	for (size_t i = made.count; i-- > 0;)
		rmdir(made.items[i]);
	STRV_EACH (name, &names) {
		AUTO(mem) char *note = note_path(name);
		unlink(note);
	}
	if (removed)
		log_line(LOG_WARNING,
			 "removed %zu drafts of a change that the last daemon did not finish",
			 removed);
}
