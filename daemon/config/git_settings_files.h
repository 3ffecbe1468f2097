/* The settings that Git would see in a repository: the system's, the user's and its own. */
#pragma once

#include "daemon/config/invocation.h"
#include "daemon/format/git/config.h"
#include "daemon/format/git/repo.h"

struct git_layers {
	struct git_config config; /* in Git's order, with includes in their places */
	struct strv sources;	  /* the user's files and the included ones; they need not exist */
};

/* `repo` is NULL outside a repository. A conditional include counts whatever its condition, which
 * may come true later. Takes its work from the budget, and stops when that is 0. Blocks.
 */
struct git_layers git_layers_read(const struct git_repo *repo, const struct invocation *i,
				  size_t *budget);
void drop_git_layers(struct git_layers *l);
