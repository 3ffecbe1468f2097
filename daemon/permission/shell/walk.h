/* Visiting everything that a command line would run or redirect, however deeply it is wrapped. */
#pragma once

#include "common/strv.h"
#include "daemon/format/bash/run.h"

enum { WALK_SIZE_MAX = 2 << 20 };

/* What each callback is given lasts only until it returns. */
struct walk_ops {
	void (*on_run)(void *data, const struct run *run);
	/* `within` is a run with no arguments, which gives the place and the text. */
	void (*on_redirect)(void *data, const struct run *within, const struct operand *file);
	/* Any command could hide in this piece. `why` completes "It cannot be read, since". */
	void (*on_unreadable)(void *data, const char *piece, const char *why);
	void (*on_download_run)(void *data, const char *piece);
	void (*on_fork_bomb)(void *data, const char *piece);
};

struct walk_start {
	const char *text;
	const char *directory, *home, *worktree;
	const struct strv *env;
	struct git_settings *git_settings;
	bool foreign; /* for another shell, which may be PowerShell */
};

/* False if the line is past a limit of size, nesting or work, and so was not all visited. */
bool walk_line(const struct walk_start *start, const struct walk_ops *ops, void *data);
