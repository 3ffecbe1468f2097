/* What the real Git says about a repository. Judging never waits: it asks, and a question that has
 * no answer yet is left open. Whoever judged then has it answered, and judges again. */
#pragma once

#include "daemon/format/git/repo.h"

struct authority;
struct git_facts;

struct git_answer {
	bool ok;	   /* Git succeeded, and `items` is all that it printed */
	struct strv items; /* split at NULs if the question holds -z, and at newlines if not */
};

/* Makes *f if it is NULL, and has it work under this authority from now on. */
struct git_facts *git_facts_use(struct git_facts **f, struct authority *a);
/* Ends a question that is being answered, with no callback. */
void drop_git_facts(struct git_facts **f);

/* Where on the host a name leads, for a command in a directory. The caller frees the result. */
char *git_facts_place(const struct git_facts *f, const char *directory, const char *name);
/* The repository that a command would find from a directory, with the host's paths. */
bool git_facts_repo(const struct git_facts *f, const char *directory, struct git_repo *out);
/* The answer to `git -C directory args`, which must only read; it lasts as long as f. It is empty
 * and not ok while any question is open, and once too many have been asked. */
const struct git_answer *git_facts_ask(struct git_facts *f, const char *directory,
				       const struct strv *args);
/* False if no question is open, or f is NULL. Otherwise runs Git, confined and read-only where
 * there is a sandbox, and calls back once, never before this returns. */
bool git_facts_inquire(struct git_facts *f, void (*done)(void *data), void *data);

/* Why a confined Git cannot write or remove `name` in a worktree, as a clause to follow the name;
 * NULL if it can. A name that ends in a slash stands for all that is under it. */
const char *git_facts_obstacle(const struct git_facts *f, const char *worktree, const char *name);

/* A command whose writes could not all be foreseen, and must be checked after it has run. */
struct git_doubt {
	char *directory;
	char *incoming; /* the revision that it merges, or NULL */
	bool edits;	/* its line may leave files changed on purpose */
};

void git_facts_doubt(struct git_facts *f, const char *directory, const char *incoming);
/* Sets `edits` in every doubt so far. Takes NULL too. */
void git_facts_expect_edits(struct git_facts *f);
/* Those of the latest judgement; the list ends with a zeroed row. */
const struct git_doubt *git_facts_doubts(const struct git_facts *f);
