/* Finding out which values stand in a file that Git tracks. */
#include "daemon/secrets/tracked.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/git/index.h"
#include "daemon/mask/private_keys.h"
#include "daemon/secrets/sources.h"

#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	FILE_SIZE_MAX = 1 << 20,
	INDEX_SIZE_MAX = 64 << 20,
	SOUGHT_MAX = 256,
	/* Work is counted in bytes searched, once for each value. */
	SLICE_WORK = 128 << 20,
	FILE_WORK = 48 << 10,
};

static void end_search(struct tracked_search *t)
{
	drop_strv(&t->paths);
	drop_strv(&t->sought);
	drop_buf(&t->index);
	t->next = 0;
}

static void mark(struct values *values, const char *text, bool tracked)
{
	for (struct value *v = values->items; v < values->items + values->count; v++)
		if (str_eq(v->text, text))
			values->changes += TAKE(v->tracked, tracked) != tracked;
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;
	while ((path = strchr(path, '/')) && path++)
		depth++;
	return depth;
}

/* Settings lie near the root. */
static int by_depth(const void *left, const void *right)
{
	return (int)depth_of(*(char *const *)left) - (int)depth_of(*(char *const *)right);
}

/* A private key is masked by its form wherever it stands. */
static bool is_sought(const struct value *v)
{
	return !v->common && !str_eq(v->name, PRIVATE_KEY_NAME);
}

static off_t size_of_index(const struct git_repo *repo)
{
	AUTO(mem) char *path = repo->git_dir ? path_join(repo->git_dir, "index") : NULL;
	struct stat st;
	return path && stat(path, &st) == 0 ? st.st_size : 0;
}

bool tracked_begin(struct tracked_search *t, const char *root, struct values *values)
{
	bool any = false, fresh = false;
	for (struct value *v = values->items; v < values->items + values->count; v++) {
		/* A password that is the project's own name would otherwise mask every path. */
		v->common |= v->is_new && strstr(root, v->text);
		any |= is_sought(v);
		fresh |= TAKE(v->is_new, false) && is_sought(v);
	}
	if (any && !t->repo.git_dir)
		git_repo_find(root, &t->repo);
	off_t size = any ? size_of_index(&t->repo) : 0;
	if (TAKE(t->index_size, size) == size && !fresh)
		return false;
	end_search(t);
	for (size_t i = values->count; i-- > 0 && t->sought.count < SOUGHT_MAX;)
		if (is_sought(&values->items[i]))
			strv_add_once(&t->sought, values->items[i].text);
	if (size)
		git_index_read(&t->repo, &t->paths);
	if (t->paths.count)
		qsort(t->paths.items, t->paths.count, sizeof(*t->paths.items), by_depth);
	return true;
}

/* Whether the index has this very content, by the id that either kind of repository gives it. */
static bool is_staged(struct tracked_search *t, const struct buf *content)
{
	static const struct nettle_hash *const hashes[] = { &nettle_sha1, &nettle_sha256 };
	AUTO(mem) char *path = path_join(t->repo.git_dir, "index");
	AUTO(mem) char *header = xformat("blob %zu", content->size);
	if (!t->index.size)
		secret_sources_read(path, INDEX_SIZE_MAX, &t->index);
	for (size_t i = 0; i < COUNT(hashes); i++) {
		const struct nettle_hash *hash = hashes[i];
		AUTO(mem) void *state = xalloc(hash->context_size);
		uint8_t id[SHA256_DIGEST_SIZE];
		hash->init(state);
		hash->update(state, strlen(header) + 1, (const uint8_t *)header);
		hash->update(state, content->size, (const uint8_t *)content->data);
		hash->digest(state, hash->digest_size, id);
		if (memmem(buf_str(&t->index), t->index.size, id, hash->digest_size))
			return true;
	}
	return false;
}

/* A secret does not stop being one because a command has put it into a tracked file. So a file that
 * has been changed counts only for a plain word. */
static void search_file(struct tracked_search *t, const struct buf *content, struct values *values)
{
	for (size_t i = t->sought.count; i-- > 0;) {
		const char *text = t->sought.items[i];
		if (!memmem(content->data, content->size, text, strlen(text)))
			continue;
		if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz")] && !is_staged(t, content))
			continue;
		mark(values, text, true);
		strv_remove(&t->sought, i);
	}
}

void tracked_advance(struct tracked_search *t, struct values *values)
{
	AUTO(buf) struct buf content = { 0 };
	for (size_t work = 0; t->next < t->paths.count && t->sought.count; t->next++) {
		if (work >= SLICE_WORK)
			return;
		AUTO(mem) char *path = path_join(t->repo.worktree, t->paths.items[t->next]);
		if (secret_sources_read(path, FILE_SIZE_MAX, &content))
			search_file(t, &content, values);
		work += FILE_WORK + content.size * (t->sought.count + 1);
	}
	STRV_EACH (text, &t->sought)
		mark(values, text, false);
	end_search(t);
}

void drop_tracked_search(struct tracked_search *t)
{
	end_search(t);
	drop_git_repo(&t->repo);
}
