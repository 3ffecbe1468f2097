/* Guarding Git where mounts cannot. What Git would run is noted before a confined command that can
 * write, and whatever changes it is set aside. command_watch.h decides when each of these runs.
 * `markers` are those of root_index.h. */
#pragma once

#include "daemon/sandbox/git/snapshot.h"
#include "daemon/sandbox/watch_scope.h"

struct git_watch {
	const struct watch_scope *scope;
	struct git_snapshot **noted; /* sorted by place */
	size_t count;
	json_object *pinned; /* maps a path to the state (state.h) that it must keep */
	struct strv kept;    /* as in struct git_change */
};

/* Blocks. `sources` are those of struct git_places, and `quiet` is as in snapshot.h. */
void git_watch_note(struct git_watch *w, const struct strv *markers, const struct strv *sources,
		    bool quiet);
/* Where a command that is already running could have planted something, takes over its note. */
void git_watch_inherit(struct git_watch *w, const struct git_watch *earlier);
/* Blocks. Changes only w->kept, so the loop may meanwhile inherit from w. */
void git_watch_check(struct git_watch *w, const struct strv *markers, bool midway,
		     struct watch_notes *notes);
/* Appends the members `pinned` and `places` of a journal, and reads them from one. */
void git_watch_encode(const struct git_watch *w, struct buf *out);
void git_watch_decode(struct git_watch *w, json_object *journal);
void drop_git_watch(struct git_watch *w);
