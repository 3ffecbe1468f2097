/* Finding a program's row in a table, by the first byte of its name. */
#include "daemon/format/name_index.h"

#include "common/mem.h"

struct indexed_name {
	struct pattern pattern;
	const void *row;
};

static size_t bucket_of(const struct name_index *index, const char *name)
{
	return (unsigned char)*name % COUNT(index->buckets);
}

static void add_row(struct name_index *index, const void *row)
{
	const char *names = *(const char *const *)row;
	for (const char *end; *names; names = end + (*end == ' ')) {
		end = strchrnul(names, ' ');
		struct indexed_name name = { pattern_of(names, end - names), row };
		for (size_t i = 0; i < COUNT(index->buckets); i++)
			if (!name.pattern.head || i == bucket_of(index, names))
				*PUSH(index->buckets[i].names, index->buckets[i].count) = name;
	}
}

const void *name_index_find(struct name_index *index, const void *table, size_t count,
			    size_t row_size, const char *name)
{
	while (index->row_count < count)
		add_row(index, (const char *)table + index->row_count++ * row_size);
	size_t bucket = bucket_of(index, name), size = strlen(name);
	const struct indexed_name *names = index->buckets[bucket].names;
	for (size_t i = 0; i < index->buckets[bucket].count; i++)
		if (pattern_match(&names[i].pattern, name, size))
			return names[i].row;
	return NULL;
}
