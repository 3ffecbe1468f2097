/* Finding a program's row in a table without reading every row's list of names. */
#pragma once

#include "daemon/format/pattern.h"

/* Zeroed is empty. It borrows the lists, and is never freed. */
struct name_index {
	bool filled;
	struct {
		struct indexed_name *names;
		size_t count;
	} buckets[32];
};

/* `names` is as for among_patterns. */
void name_index_add(struct name_index *index, const char *names, const void *row);
/* The first row added with a pattern that matches; NULL if there is none. */
const void *name_index_find(const struct name_index *index, const char *name);
