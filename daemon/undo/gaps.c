/* Putting into words what cannot be undone. */
#include "daemon/undo/gaps.h"

#include "common/text.h"
#include "daemon/undo/ledger.h"

#include <sys/param.h>

enum { NAMED_MAX = 20, NAMED_IN_WARNING = 5 };

static const char *const texts[GAP_END] = {
	[GAP_IGNORED] = "Ignored files that commands changed were not captured",
	[GAP_LARGE] = "Files over 64 MiB were not captured",
	[GAP_NO_ROOM] = "Files for which the checkpoint had no time or space were not captured",
	[GAP_UNREADABLE] = "Files that cannot be read were not captured",
	[GAP_HIDDEN] = "Files that the sandbox hides were not captured",
	[GAP_SPECIAL] = "Sockets, FIFOs and devices were not captured",
	[GAP_MOVED_IN] = "Files moved from a place that was not captured were left where they are",
	[GAP_OUTSIDE] = "Files outside the workspace were not captured",
	[GAP_GIT] = "Changes to Git's own data, such as commits, were not captured",
	[GAP_BACKGROUND] = "What background commands did after the turn was not captured",
	[GAP_UNFINISHED] = "The turn's end was not recorded, because the daemon died or could not "
			   "store it",
	[GAP_HUGE_TREE] = "The workspace is too large to scan, so what commands changed may not "
			  "have been captured",
	[GAP_NOT_THE_TURNS] = "Changes made while none of the turn's calls ran were left alone",
	[GAP_IGNORED_DIRECTORIES] =
		"Anything that commands changed in these ignored directories was "
		"not captured",
	[GAP_BEYOND] = "Anything that commands or external tools did outside the workspace was not "
		       "captured",
	[GAP_CROWDED] = "Directories with too many files were not captured",
	[GAP_CROWDED_DIRECTORIES] = "Anything that commands changed in directories with too many "
				    "files was not captured",
	[GAP_SET_APART] =
		"Files that changed from then on were left, and `zuno checkpoint restore` "
		"brings their earlier versions back from checkpoint",
};

void gaps_add_paths(struct buf *out, const struct strv *paths, size_t total)
{
	size_t named = MIN(paths->count, NAMED_MAX);
	for (size_t i = 0; i < named; i++) {
		buf_add_str(out, i ? ", " : ": ");
		text_add_visible(out, paths->items[i], strlen(paths->items[i]), "");
	}
	if (named && total > named)
		buf_printf(out, " and %zu more", total - named);
}

void gaps_describe(struct ledger *l, int64_t turn, json_object *sentences)
{
	for (enum gap gap = GAP_IGNORED; gap < GAP_END; gap++) {
		AUTO(strv) struct strv paths = { 0 };
		AUTO(buf) struct buf text = { 0 };
		size_t total = ledger_gaps(l, turn, gap, NAMED_MAX, &paths);
		if (!total)
			continue;
		buf_add_str(&text, texts[gap]);
		gaps_add_paths(&text, &paths, total);
		json_push(sentences, json_new_text(text.data, text.size));
	}
}

static const struct {
	enum gap gap;
	const char *what;
} warnings[] = {
	{ GAP_HUGE_TREE, "what commands change, as the workspace has too many files" },
	{ GAP_CROWDED, "directories with too many files" },
	{ GAP_LARGE, "files over 64 MiB" },
	{ GAP_NO_ROOM, "files for which it has no time or space" },
	{ GAP_MOVED_IN, "files that another turn moved here from a place that is not captured" },
	{ GAP_UNREADABLE, "files that it cannot read" },
};

char *gaps_warning(struct ledger *l)
{
	AUTO(buf) struct buf text = { 0 };
	for (size_t i = 0; i < COUNT(warnings); i++) {
		AUTO(strv) struct strv paths = { 0 };
		ledger_uncaptured(l, 1U << warnings[i].gap, 0, &paths);
		if (!paths.count)
			continue;
		buf_printf(&text, "%s %s", text.size ? "; nor" : "undo cannot protect",
			   warnings[i].what);
		struct strv first = { paths.items, MIN(paths.count, NAMED_IN_WARNING) };
		if (warnings[i].gap != GAP_HUGE_TREE)
			gaps_add_paths(&text, &first, paths.count);
	}
	return text.size ? buf_take(&text) : NULL;
}
