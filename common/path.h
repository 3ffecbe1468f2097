/* Paths as text. Nothing here touches the disk but path_sibling. Callers free what they get. */
#pragma once

#include "common/strv.h"

/* base/name, or name alone if that is absolute. */
char *path_join(const char *base, const char *name);
/* path_join, less repeated separators and `.` segments, with `..` resolved as text. */
char *path_clean(const char *base, const char *name);
/* path_clean, with a leading `~` or `$HOME` standing for home. */
char *path_expand(const char *base, const char *home, const char *name);
/* The directory above a clean absolute path; that of `/` is `/`. */
char *path_parent(const char *path);
/* The last segment, borrowed from path. */
const char *path_name(const char *path);
/* For clean paths: path relative to root ("" for root itself), borrowed; NULL if outside. */
const char *path_within(const char *path, const char *root);
/* Whether a clean path, which may be NULL, is one of the roots or lies below one. */
bool path_within_any(const char *path, const struct strv *roots);
/* The program `name` beside the running one; NULL without procfs. */
char *path_sibling(const char *name);
