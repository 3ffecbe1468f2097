/* What the sandbox policy holds, and what it lets a path do. */
#pragma once

#include "daemon/authority/authority.h"

enum reach_kind {
	REACH_HIDDEN,	 /* neither read nor written */
	REACH_READ_ONLY, /* protected, or the whole request is read-only */
	REACH_OUTSIDE,	 /* under no writable root, so that a confined command only reads it */
	REACH_WRITABLE,
};

struct reach {
	enum reach_kind kind;
	/* Unless writable: a clause to follow the path, which names the setting, such as
	 * "is hidden by ...". It lasts as long as the authority. */
	const char *why;
};

/* For an absolute path on the host with its links resolved; it need not exist. The session's /tmp
 * goes by its real place. Touches no file and nothing that changes, so it may run off the loop. */
struct reach policy_reach(const struct authority *a, const char *path);
/* Where a clean absolute path that commands see in their private /tmp really is, inside
 * a->policy.tmp, which may not exist yet. NULL if they see the host's file there, or a /tmp that
 * does not last. The caller frees the result. */
char *policy_private_path(const struct authority *a, const char *path);

/* Fills a->policy, roots, homes, git and metadata from the rest of a. On failure the policy is
 * still whole enough to restrain the file tools, but no command may run under it. */
bool policy_build(struct authority *a, const char *session, struct err *e);
/* Refuses a workspace that policy_build kept from being writable because it holds a home. */
bool policy_check_workspace(const struct authority *a, struct err *e);

enum policy_use {
	POLICY_COMMAND,
	POLICY_GIT,    /* a command that may write Git's metadata */
	POLICY_HELPER, /* sees what a command sees, and writes nothing */
};

/* The length of the deepest of the places that holds a path; 0 if none does. */
size_t policy_depth(const struct strv *places, const char *path);
/* Whether a path is at or under one of the places. */
bool policy_covers(const struct strv *places, const char *path);
/* The policy to send to the broker. The caller drops *out. */
void policy_for(const struct authority *a, enum policy_use use, struct sandbox_policy *out);
