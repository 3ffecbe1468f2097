/* Telling which files came from an agent's work. No tree is searched: each call's span of time is
 * recorded, and a file is compared with the spans when it is about to be loaded. */
#include "daemon/config/agent_work.h"

#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/config/agent_work_journal.h"
#include "daemon/config/layer.h"

#include <fcntl.h>
#include <sys/stat.h>

/* These names in the workspace are looked at before and after each call, which is more exact than
 * comparing times. One that existed before was protected from a confined call, and one that is
 * still absent afterwards was not made by it. */
static const char *const places[] = { "zuno.json", "zuno.jsonc", ".zuno", ".git" };

struct config_work {
	char *workspace;
	size_t count;
	struct journal_entry entries[]; /* the workspace's first, then each other writable root's */
};

/* Of the places outside `known`, those that exist or those that do not. */
static uint64_t places_where(const char *workspace, uint64_t known, bool exists)
{
	uint64_t found = 0;
	for (size_t i = 0; i < COUNT(places); i++) {
		if (known >> i & 1)
			continue;
		AUTO(mem) char *path = path_join(workspace, places[i]);
		found |= (uint64_t)((access(path, F_OK) == 0) == exists) << i;
	}
	return found;
}

static bool surely_confined(const struct config *c)
{
	return !str_eq(config_str(c, "sandbox.mode"), "danger-full-access") &&
	       str_eq(config_str(c, "sandbox.backend"), "auto") &&
	       str_eq(config_str(c, "sandbox.onUnavailable"), "deny");
}

struct config_work *config_work_begin(const struct config *c)
{
	AUTO(strv) struct strv roots = { 0 };
	strv_add(&roots, c->directory);
	config_paths(c, "sandbox.writableRoots", &roots);
	struct config_work *w = xalloc(sizeof(*w) + roots.count * sizeof(*w->entries));
	w->workspace = xstrdup(c->directory);
	w->count = roots.count;
	uint64_t own = surely_confined(c) ? places_where(w->workspace, 0, true) : SPAN_UNWATCHED;
	int64_t start = file_clock_begin();
	for (size_t i = 0; i < w->count; i++) {
		AUTO(mem) char *real = i ? realpath(roots.items[i], NULL) : NULL;
		struct err e;
		w->entries[i].span.start = start;
		w->entries[i].span.untouched = i ? SPAN_UNWATCHED : own;
		if (!journal_open(&w->entries[i], c->dirs.data, real ?: roots.items[i], &e))
			log_line(LOG_WARNING, "%s", e.msg);
	}
	return w;
}

void config_work_end(struct config_work *w)
{
	if (!w)
		return;
	struct span *own = &w->entries[0].span;
	own->untouched |= places_where(w->workspace, own->untouched, false);
	int64_t end = file_clock_end();
	for (size_t i = 0; i < w->count; i++) {
		w->entries[i].span.end = end;
		journal_close(&w->entries[i]);
	}
	free(w->workspace);
	free(w);
}

/* When something was made, where the filesystem says, and when it was last changed. */
struct age {
	int64_t born, changed;
};

static struct age age_of(const char *path)
{
	struct statx st = { 0 };
	statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_CTIME | STATX_BTIME, &st);
	int64_t changed = file_time_statx(st.stx_ctime);
	int64_t born = st.stx_mask & STATX_BTIME ? file_time_statx(st.stx_btime) : changed;
	return (struct age){ born, changed };
}

static bool during(const struct span *s, int64_t time)
{
	/* A filesystem that counts whole seconds rounds down. */
	int64_t latest = time % SECOND_NS ? time : time + SECOND_NS - 1;
	return latest >= s->start && time < s->end;
}

/* The bit of the place that holds a path under a workspace; 0 for any other path. */
static uint64_t place_of(const char *relative)
{
	for (size_t i = 0; i < COUNT(places); i++)
		if (path_within(relative, places[i]))
			return 1U << i;
	return 0;
}

static bool made_under(const char *data_directory, const char *root, const char *path,
		       struct age age)
{
	AUTO(buf) struct buf all = { 0 };
	if (!journal_read(data_directory, root, &all))
		return true;
	uint64_t place = place_of(path_within(path, root));
	const struct span *spans = (const struct span *)all.data;
	for (const struct span *s = spans; s < spans + all.size / sizeof(*s); s++) {
		if (s->untouched & place)
			continue;
		/* The place appeared in this call, so what it held then is the call's however old
		 * it is: a directory that is moved in keeps the times of its files. */
		bool appeared = place && !(s->untouched & SPAN_UNWATCHED);
		if (appeared ? age.born < s->end : during(s, age.born) || during(s, age.changed))
			return true;
	}
	return false;
}

static bool entry_made(const char *data_directory, const char *path, bool adopted)
{
	struct age age = age_of(path);
	if (adopted)
		age.born = age.changed;
	AUTO(mem) char *root = xstrdup(path);
	while (!str_eq(root, "/")) {
		AUTO(mem) char *below = root;
		root = path_parent(below);
		if (made_under(data_directory, root, path, age))
			return true;
	}
	return false;
}

bool agent_work_made(const char *data_directory, const char *path, bool adopted)
{
	AUTO(mem) char *real = realpath(path, NULL);
	return entry_made(data_directory, path, adopted) ||
	       (real && !str_eq(real, path) && entry_made(data_directory, real, adopted));
}

bool agent_work_made_repository(const char *data_directory, const char *workspace)
{
	AUTO(mem) char *path = path_join(workspace, ".git");
	struct age age = age_of(path);
	return made_under(data_directory, workspace, path, (struct age){ age.born, age.born });
}
