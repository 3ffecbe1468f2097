/* Learning a project's secrets: those of its files, of the caller's variables and of the
 * configuration. A value stays known after it is changed or removed, since output can still hold
 * it.
 */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/mask/mask.h"

typedef void secrets_cb(void *data, struct secrets *take_s);

/* Catches up with the disk off the loop, and then calls back once, never before it returns. `files`
 * are the absolute paths, as commands see them, of secret files that may lie outside the project.
 * Both it and `done` may be NULL; without `done` there are no files. */
void secrets_load(struct authority *a, const struct strv *files, secrets_cb *done, void *data);
