/* `zuno trust`: which of a project's files the user has admitted, each by its content. */
#pragma once

#include "daemon/config/inputs.h"
#include "daemon/config/invocation.h"

/* The admitted digests by path, which the caller owns. A record that cannot be read admits none. */
json_object *trust_read(struct inputs *in, const char *data_directory, const char *project);

/* Each gives {trusted, digest, files, requests: [{file, key, value, why}]}, as things then stand,
 * for the project files that apply to the invocation. None resolves a project's references. */
bool trust_show(const struct invocation *i, json_object **out, struct err *e);
/* With a digest from trust_show, it is ERR_CONFLICT if the files have changed since. */
bool trust_grant(const struct invocation *i, const char *digest, json_object **out, struct err *e);
/* Covers the whole checkout, and works when its files do not load. */
bool trust_revoke(const struct invocation *i, json_object **out, struct err *e);
