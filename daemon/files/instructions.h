/* Text that the user or the project has written for the model: AGENTS.md and skills. Finding and
 * reading them blocks, and is safe off the loop. */
#pragma once

#include "daemon/authority/authority.h"

enum { GUIDANCE_MAX = 256 << 10 };

/* The user's config directory, then each directory from the worktree root to the workspace. */
void guidance_places(const struct authority *a, struct strv *out);
/* Reads a file in one of those places, as clean text. It goes to the model unasked, so a project's
 * file must really lie in the worktree and be readable under the rules: a link cannot fetch a key.
 */
bool guidance_read(const struct authority *a, const char *path, struct buf *out, struct err *e);
/* The same for a file that need not exist. What its author should hear is added to `problems`. */
bool guidance_load(const struct authority *a, const char *path, struct buf *out,
		   struct strv *problems);

struct skill {
	char *name, *description, *directory;
};

struct skills {
	struct skill *items;
	size_t count;
	struct strv problems;
};

/* Those that the rules do not deny. The place nearest the workspace comes first, and wins a name.
 */
void skills_find(const struct authority *a, struct skills *out);
bool skills_exist(const struct authority *a);
/* Appends a skill as a line of a list, with at most so many bytes of its description. */
void skill_add_line(const struct skill *s, size_t description_max, struct buf *out);
void drop_skills(struct skills *s);
