/* Refs that a line deletes and then makes again, which is to move them by force in two steps. */
#pragma once

#include "common/strv.h"
#include "daemon/permission/shell/git/line.h"

/* What a line has deleted so far. Zeroed is nothing. */
struct git_refs {
	struct strv tags, pushed;
	bool tag_remade;
};

/* Takes in each Git command in turn. Marks one that makes a deleted ref again: a tag as rewriting
 * history, and a remote's ref as a blind force. */
void git_refs_see(struct git_refs *deleted, struct git_line *git);
void drop_git_refs(struct git_refs *deleted);
