/* Finding a program's row in a table without reading every row's list of names. */
#pragma once

#include "daemon/format/pattern.h"

/* Zeroed is empty. It borrows the table, and is never freed. */
struct name_index {
	size_t row_count;
	struct {
		struct indexed_name *names;
		size_t count;
	} buckets[32];
};

const void *name_index_find(struct name_index *index, const void *table, size_t count,
			    size_t row_size, const char *name);

/* The first row of a constant array that has the name, or NULL. Each row starts with a list of
 * names, as for among_patterns. The first use builds the index, so this is for the loop alone. */
#define FIND_ROW(table, name)                                                                      \
	({                                                                                         \
		static struct name_index index_;                                                   \
		(__typeof__(&(table)[0]))name_index_find(&index_, table, COUNT(table),             \
							 sizeof((table)[0]), name);                \
	})
