/* What the sandbox policy holds, and what it lets a path do. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/sandbox/git/places.h"
#include "daemon/sandbox/resolver.h"

/* All that a policy is built from, besides the disk. Borrowed, for as long as it is being built. */
struct policy_input {
	const struct invocation *invocation;
	const struct config *config;
	const char *session;
	struct sandbox_request request;
	struct strv denied_paths;	      /* those that `read` denies name outright */
	const struct resolved_policy *parent; /* for a subagent, which gets no more than this */
};

/* The one policy, from which the mounts, the file tools' access and what the model is told derive.
 */
struct resolved_policy {
	struct sandbox_policy confinement; /* as requested, whether or not the OS enforces it */
	struct strv own;		   /* Zuno's directories, as spelled and canonical */
	struct strv roots; /* sandbox.writableRoots, canonical, and the workspace's aliases */
	struct strv homes; /* the invocation's first, then any other that is this user's */
	struct git_places git;
	struct strv metadata; /* those protected paths that a Git authorization opens */
	/* Those protected paths that a look through the writable roots found, and why each is. */
	struct strv guarded, guard_reasons;
};

enum path_access_kind {
	PATH_HIDDEN,	/* neither read nor written */
	PATH_READ_ONLY, /* protected, or the whole request is read-only */
	PATH_OUTSIDE,	/* under no writable root, so that a confined command only reads it */
	PATH_WRITABLE,
};

struct path_access {
	enum path_access_kind kind;
	/* Unless writable: a clause to follow the path, which names the setting, such as
	 * "is hidden by ...". It lasts as long as the policy. */
	const char *why;
};

/* For an absolute path on the host with its links resolved; it need not exist. The session's /tmp
 * goes by its real place. Touches no file and nothing that changes, so it may run off the loop. */
struct path_access policy_access(const struct resolved_policy *r, const char *path);
/* Where a clean absolute path that commands see in their private /tmp really is, inside
 * r->confinement.tmp, which may not exist yet. NULL if they see the host's file there, or a /tmp
 * that does not last. The caller frees the result. */
char *policy_private_path(const struct resolved_policy *r, const char *path);

/* Blocks, and is safe on any thread. The caller drops *out, even on failure: the policy is then
 * still whole enough to restrain the file tools, but no command may run under it. */
bool policy_build(const struct policy_input *in, struct resolved_policy *out, struct err *e);
void drop_resolved_policy(struct resolved_policy *r);
/* Refuses a workspace that policy_build kept from being writable because it holds a home. */
bool policy_check_workspace(const struct resolved_policy *r, struct err *e);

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
void policy_for(const struct resolved_policy *r, enum policy_use use, struct sandbox_policy *out);
