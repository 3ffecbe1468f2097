/* Git's ignore rules. */
#pragma once

#include "common/scope.h"

/* The rules of one file, over those of the directories above it. Zeroed has none. */
struct ignore {
	const struct ignore *outer;
	size_t base; /* the length of the path of the directory that they speak of, with its `/` */
	struct ignore_rule *rules;
	size_t count;
};

/* Adds the lines of a file, which take precedence over those that are there. */
void ignore_parse(struct ignore *i, const char *text, size_t size);
/* The same for a regular file in a directory. Any other, or a missing one, adds nothing. Blocks. */
void ignore_read(struct ignore *i, int directory, const char *name);
/* Whether the rules exclude this very path. They say nothing of what an excluded directory holds.
 */
bool ignore_matches(const struct ignore *i, const char *path, bool is_directory);
void drop_ignore(struct ignore *i);
