/* What the real Git says about a repository. Judging runs nothing and never waits: it asks, and a
 * question that has no answer yet is left open. Whoever judged then has process/ answer it, and
 * judges again. */
#pragma once

#include "common/buf.h"
#include "daemon/format/git/repo.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { GIT_QUESTIONS_MAX = 64, GIT_RECHECKS_MAX = 8 };

struct git_answer {
	bool ok;	   /* Git succeeded, and `items` is all that it printed */
	struct strv items; /* split at NULs if the question holds -z, and at newlines if not */
};

/* `git -C directory args`, which only reads. */
struct git_question {
	char *directory;
	struct strv args;
	struct git_answer answer;
};

/* A command whose writes could not all be foreseen, and must be checked after it has run. */
struct git_recheck {
	char *directory;
	char *incoming; /* the revision that it merges, or NULL */
};

/* Zeroed is empty. */
struct git_facts {
	struct git_question questions[GIT_QUESTIONS_MAX];
	size_t count;
	struct git_question *open; /* NULL if each has its answer */

	/* These are of the latest judgement. */
	const struct resolved_policy *policy;
	struct git_recheck rechecks[GIT_RECHECKS_MAX + 1]; /* a zeroed row ends them */
	bool line_edits_files; /* it may leave files changed on purpose */
};

/* A repository to ask about. */
struct git_source {
	struct git_facts *facts; /* NULL answers nothing */
	const char *directory;
};

/* Keeps the answers, and borrows the policy. */
void git_facts_begin_judgement(struct git_facts *f, const struct resolved_policy *policy);
void git_facts_clear(struct git_facts *f);

/* The answer to `git words rest`, which lasts as long as the facts. It is empty and not ok while
 * any question is open, and once too many have been asked. `rest` may be NULL. */
const struct git_answer *git_ask(struct git_source s, const char *const *words,
				 const struct strv *rest);
/* The names that `git diff words -- pathspecs` lists, from the top of the worktree. Submodules are
 * left out, since Git does not write into them. `pathspecs` may be NULL. */
const struct git_answer *git_diff(struct git_source s, const char *const *words,
				  const struct strv *pathspecs);
/* The files whose staged content differs from a commit, and those that differ from the index. */
const struct git_answer *git_staged(struct git_source s, const char *commit);
const struct git_answer *git_edited(struct git_source s);
/* Has the repository checked after the line, and asks for the state to compare it with. */
void git_recheck(struct git_source s, const char *incoming);

/* Where on the host a name leads, for a command in a directory. The caller frees the result. */
char *git_facts_place(const struct git_facts *f, const char *directory, const char *name);
/* The repository that a command would find from a directory, with the host's paths. */
bool git_facts_repo(const struct git_facts *f, const char *directory, struct git_repo *out);
/* Why a confined Git cannot write or remove `name` in a worktree, as a clause to follow the name;
 * NULL if it can. A name that ends in a slash stands for all that is under it. */
const char *git_facts_obstacle(const struct git_facts *f, const char *worktree, const char *name);

/* Appends the names of `from` that are in `other`, or with !present those that are not. */
void git_paths_select(const struct strv *from, bool present, const struct strv *other,
		      struct strv *out);
/* Appends the first few names, each once, and how many more there are. */
void git_paths_name(const struct strv *names, struct buf *out);
