/* Reading the world so that it can later be told whether anything read has changed. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"

enum { INPUT_SIZE_MAX = 1 << 20 };

/* Zeroed is empty. */
struct inputs {
	struct input *paths;
	size_t path_count;
	struct variable *variables;
	size_t variable_count;
};

/* As env_get. */
const char *inputs_variable(struct inputs *in, const struct strv *env, const char *name);
/* Whether path leads to anything. */
bool inputs_exists(struct inputs *in, const char *path);
/* Fills an empty buffer with a regular file. A missing one is ERR_NOT_FOUND. */
bool inputs_read(struct inputs *in, const char *path, struct buf *out, struct err *e);
/* Appends a directory's names, sorted. What is missing or no directory has none. */
bool inputs_list(struct inputs *in, const char *path, struct strv *out, struct err *e);

/* Whether every answer above would be the same in this environment, and on the disk as it is now.
 */
bool inputs_same_variables(const struct inputs *in, const struct strv *env);
bool inputs_same_paths(struct inputs *in);
void drop_inputs(struct inputs *in);
