/* Which paths a Git repository tracks. The format is that of gitformat-index(5). */
#include "daemon/format/git/index.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/git/config.h"

#include <fcntl.h>
#include <limits.h>
#include <nettle/base16.h>
#include <nettle/macros.h>

enum { INDEX_MAX = 64 << 20 };
enum {
	PATHS_MAX = 1 << 20,
	HEADER_SIZE = 12,
	STAT_SIZE = 40,
	SHA1_SIZE = 20,
	SHA256_SIZE = 32,
	FLAG_EXTENDED = 0x40, /* in the first byte of an entry's flags */
};

struct reader {
	const uint8_t *at, *end; /* a NUL follows the end */
	uint32_t version;
	size_t id_size, path_bytes;
	struct buf path;
};

static bool skip(struct reader *r, size_t size)
{
	if (size > (size_t)(r->end - r->at))
		return false;
	r->at += size;
	return true;
}

/* Version 4 says how much of the previous path to drop, in a number of varying length. */
static bool drop_suffix(struct reader *r)
{
	size_t drop = *r->at & 0x7f;
	while (*r->at & 0x80 && drop < PATH_MAX)
		drop = (drop + 1) << 7 | (*++r->at & 0x7f);
	if (drop > r->path.size)
		return false;
	buf_cut(&r->path, r->path.size - drop);
	return skip(r, 1);
}

static bool read_entry(struct reader *r)
{
	const uint8_t *start = r->at;
	if (!skip(r, STAT_SIZE + r->id_size) || !skip(r, *r->at & FLAG_EXTENDED ? 4 : 2))
		return false;
	if (r->version < 4)
		buf_cut(&r->path, 0);
	else if (!drop_suffix(r))
		return false;
	size_t size = strlen((const char *)r->at);
	buf_add(&r->path, r->at, size);
	size_t padding = r->version < 4 ? 8 - (r->at + size - start) % 8 : 1;
	return skip(r, size + padding) && (r->path_bytes += r->path.size) <= INDEX_MAX;
}

/* The file that holds the rest of a split index; NULL if it is not split. */
static char *find_shared(struct reader *r)
{
	for (const uint8_t *head = r->at; skip(r, 8) && skip(r, READ_UINT32(head + 4));
	     head = r->at) {
		char id[2 * SHA256_SIZE + 1] = { 0 };
		if (memcmp(head, "link", 4) != 0 || READ_UINT32(head + 4) < r->id_size)
			continue;
		base16_encode_update(id, r->id_size, head + 8);
		return xformat("sharedindex.%s", id);
	}
	return NULL;
}

/* Returns what find_shared does. */
static char *read_file(const struct git_repo *repo, const char *name, size_t id_size,
		       struct strv *out)
{
	AUTO(mem) char *path = path_join(repo->git_dir, name);
	AUTO(buf) struct buf file = { 0 };
	struct err unreadable;
	if (!file_read(path, INDEX_MAX, &file, &unreadable) || file.size < HEADER_SIZE ||
	    !str_after(file.data, "DIRC"))
		return NULL;
	const uint8_t *bytes = (const uint8_t *)file.data;
	struct reader r = { .at = bytes + HEADER_SIZE,
			    .end = bytes + file.size,
			    .version = READ_UINT32(bytes + 4),
			    .id_size = id_size };
	uint32_t left = READ_UINT32(bytes + 8);
	for (; left && out->count < PATHS_MAX && read_entry(&r); left--)
		strv_add(out, buf_str(&r.path));
	drop_buf(&r.path);
	return left ? NULL : find_shared(&r);
}

static size_t object_id_size(const struct git_repo *r)
{
	AUTO(mem) char *path = path_join(r->common_dir, "config");
	AUTO(git_config) struct git_config config = { 0 };
	git_config_read(path, &config);
	for (size_t i = 0; i < config.count; i++)
		if (str_eq(config.settings[i].key, "extensions.objectformat") &&
		    str_eq(config.settings[i].value, "sha256"))
			return SHA256_SIZE;
	return SHA1_SIZE;
}

void git_index_read(const struct git_repo *r, struct strv *out)
{
	size_t id_size = object_id_size(r);
	AUTO(mem) char *shared = read_file(r, "index", id_size, out);
	if (!shared)
		return;
	free(read_file(r, shared, id_size, out));
	strv_sort(out);
}

bool git_index_holds(const struct strv *paths, const char *path)
{
	if (strv_has_sorted(paths, path))
		return true;
	AUTO(mem) char *prefix = xformat("%s/", path);
	size_t below = strv_seek(paths, prefix);
	return below < paths->count && str_after(paths->items[below], prefix);
}
