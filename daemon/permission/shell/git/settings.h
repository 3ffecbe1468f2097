/* What Git's configuration files add to a Git command line. They are read only when asked for, and
 * once for each directory of a line. No answer is complete once the line's budget is spent. */
#pragma once

#include "daemon/config/invocation.h"
#include "daemon/permission/shell/git/line.h"

struct git_settings {
	const struct invocation *invocation;
	struct git_view *views;
};

void drop_git_settings(struct git_settings *s);

/* The values, in order, of the key that `format` makes. A bare name gives "true". The settings that
 * the command line gives with -c come last. */
PRINTF(3)
struct args git_settings_all(const struct run *run, const struct git_line *git, const char *format,
			     ...);
/* Whether a push is forced by remote.NAME.mirror or by a `+` in remote.NAME.push. */
bool git_settings_force_push(const struct run *run, const struct git_line *git);
/* Whether a pull that does not say so itself would rebase. */
bool git_settings_rebase_pull(const struct run *run, const struct git_line *git);
