/* Putting into words what cannot be undone. */
#include "daemon/undo/gaps.h"

#include "common/text.h"
#include "daemon/undo/ledger.h"

#include <sys/param.h>

enum { NAMED_MAX = 20 };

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
	[GAP_UNFINISHED] = "The turn's last changes were not captured, because the daemon died or "
			   "could not store them",
	[GAP_HUGE_TREE] = "The workspace is too large to scan, so what commands changed may not "
			  "have been captured",
	[GAP_NOT_THE_TURNS] = "Changes made while none of the turn's calls ran were left alone",
	[GAP_IGNORED_DIRECTORIES] = "Anything that commands changed in ignored directories was not "
				    "captured",
	[GAP_BEYOND] = "Anything that commands or external tools did outside the workspace was not "
		       "captured",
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
