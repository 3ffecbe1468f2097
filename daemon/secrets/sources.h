/* The secret files of one project, each read again when it changes. All of it blocks. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"
#include "daemon/mask/values.h"

/* Zeroed is empty. */
struct secret_sources {
	struct source_file *files;
	size_t count;
};

/* Takes the files at these absolute paths in, and adds what is new in any file to `values`. */
void secret_sources_update(struct secret_sources *s, const struct strv *paths,
			   struct values *values);
void drop_secret_sources(struct secret_sources *s);

/* Replaces what `out` holds by a regular file of at most `max` bytes. It follows no link in the
 * last place, and never opens one of the daemon's own files, which would drop its locks. */
bool secret_sources_read(const char *path, size_t max, struct buf *out);
