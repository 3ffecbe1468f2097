/* Finding the one name, free of links, of the file that a call spells. This only informs the
 * judgement: pinned.h then proves the name with handles. */
#pragma once

#include "daemon/authority/authority.h"

struct path_walk {
	const struct authority *authority;
	bool host_view; /* /tmp is the host's, not the session's */

	/* The result, which the caller frees. */
	char *path;	   /* clean and absolute, as a command would see it */
	char *refusal;	   /* NULL, or why the walk had to stop, and the remedy */
	bool through_link; /* the last segment was a link */
};

/* A link is followed above the workspace and the other places that an agent writes, and once as
 * the last segment. A name may be spelled as it was shown: see file_names.h. The path
 * need not exist. */
void path_walk(struct path_walk *w, const char *spelled);
/* Where a path really is, if it is in the session's /tmp; else NULL. The caller frees it. */
char *path_walk_private(const struct path_walk *w, const char *path);
/* For a command's directory: the path that a clean, absolute one was shown for, or else a copy of
 * it. The caller frees the result. */
char *path_walk_shown(const struct authority *a, const char *path);
