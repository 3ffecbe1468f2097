/* Finding bubblewrap, and deciding whether to trust it. */
#pragma once

#include "proto/broker.h"

#include <sys/stat.h>

/* Why a launcher, or a directory above it, cannot be trusted; NULL if it can. Pure. */
const char *launcher_fault(const struct stat *st, bool is_launcher, bool file_capabilities);

/* Fills p->launcher. Unless the result is PROBE_READY, p->error and p->remedies say more. PATH is
 * never consulted. */
enum probe_status launcher_find(struct probe *p);
/* The path of a trusted launcher, which the caller frees, or NULL. It is looked for anew before
 * each run, and outside any user namespace, where its owner would not show. */
char *launcher_path(struct err *e);
