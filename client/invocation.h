/* The circumstances of this process, which travel with its requests. */
#pragma once

#include "client/args.h"
#include "common/dirs.h"

/* The workspace that --dir names, or the current directory: absolute, and not resolved. The caller
 * frees *out. */
bool invocation_directory(const struct args *a, char **out, struct err *e);
/* Zuno's directories, as our environment gives them. The caller drops the result. */
struct dirs invocation_dirs(void);
/* Our resource limits and niceness, as text. */
const char *invocation_limits(void);
/* A new request body: {invocation, agent?}. */
bool invocation_body(const struct args *a, json_object **out, struct err *e);
/* An array of a NULL-terminated list's strings, whose bytes need not be UTF-8. */
json_object *invocation_strings(char *const *items);
