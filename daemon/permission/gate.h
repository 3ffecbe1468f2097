/* The permission gate: whether a call is admitted, and what must be asked first. */
#pragma once

#include "daemon/config/config.h"

/* The three that a rule can name are in rising strictness. Zero is none of them, and denies. */
enum action { ACTION_UNDECIDED, ACTION_ALLOW, ACTION_ASK, ACTION_DENY };
enum permission_mode { PERMISSION_STANDARD, PERMISSION_STRICT, PERMISSION_ALLOW_ALL };

struct rule {
	const char *permission, *pattern;
	enum action action;
	const char *source;
};

/* Everything that a judgement depends on. All of it is borrowed. */
struct gate {
	const struct ruleset *rules;
	enum permission_mode mode, configured_mode;
	const struct invocation *invocation;
	const char *worktree;
	const struct strv *trusted_roots; /* no external_directory ask under these */
	bool read_only;			  /* the agent or the requested mode is */
	bool native;			  /* no OS sandbox stands behind the gate */
	/* A call must pass this one too: that of the trusted layers alone, where an untrusted
	 * project has a say, and after it that of the session that a subagent works for. */
	const struct gate *parent;
};

/* One reason to ask about one piece of a call. */
struct concern {
	char *piece, *reason;
	bool human_only;
	char *why;		 /* a guard's own part of the reason; NULL if only a rule asks */
	const struct rule *rule; /* the one that the reason cites; may be NULL */
};

/* One question for the user. */
struct ask {
	char *permission;
	struct strv patterns; /* the pieces that need approval */
	struct strv always;   /* what "always" would save; with none, no earlier one satisfies it */
	bool human_only;
	char *reason;
	struct concern *concerns; /* by these, an earlier answer is known to cover it or not */
	size_t concern_count;
	bool by_person; /* once admitted: a person's reply, or their earlier "always", settled it */
};

/* Zeroed denies. The first judgement decides it, and each later one makes it stricter or leaves
 * it. */
struct verdict {
	enum action action;
	enum action rule_action; /* before the mode and the risk gate had their say */
	const struct rule *rule; /* the one behind rule_action; may be NULL */
	/* What decided. The reason is whole sentences, and cites the rule unless a guard decided.
	 */
	char *permission, *resource, *reason;
	bool by_guard;
	struct ask *asks; /* for ACTION_ASK, every one must be answered */
	size_t ask_count;
	struct strv secret_files; /* those that the call names, resolved, wherever they lie */
	bool git_metadata;	  /* once admitted, the command may write Git's metadata */
	bool admitted;		  /* every ask is answered; nothing is launched without this */
};

void drop_ask(struct ask *a);
void drop_verdict(struct verdict *v);
/* True also where nothing has judged it. */
bool verdict_denies(const struct verdict *v);
const char *action_name(enum action a);
const char *permission_mode_name(enum permission_mode m);
/* Whether a pattern saved by "always" covers one of an ask's patterns. */
bool gate_grant_covers(const char *permission, const char *saved, const char *pattern);
/* Whether the rules deny a permission for every resource, so that its tool is not offered. */
bool gate_denies_all(const struct gate *g, const char *permission);

/* A resource that is a plain name. `always` is the pattern to save, or NULL for none. */
void gate_judge(const struct gate *g, const char *permission, const char *resource,
		const char *always, bool side_effect, struct verdict *v);
/* A path, as the call spelled it and as it resolved, external_directory included. */
void gate_judge_path(const struct gate *g, const char *permission, const char *spelled,
		     const char *resolved, bool is_directory, bool side_effect, struct verdict *v);
/* The same without external_directory, for a file in the session's private /tmp. */
void gate_judge_file(const struct gate *g, const char *permission, const char *spelled,
		     const char *resolved, bool is_directory, bool side_effect, struct verdict *v);
/* Whether a search may show what is in a file: no `read` rule denies it, or singles it out for an
 * ask. Touches nothing shared that can change, so it may run off the loop. */
bool gate_may_read(const struct gate *g, const char *resolved);
