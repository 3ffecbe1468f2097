/* Finding a Git repository's metadata and HEAD by reading its files. */
#include "daemon/format/git/repo.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <stdio.h>
#include <sys/stat.h>

enum { LINE_FILE_MAX = 8192, SYMBOLIC_DEPTH_MAX = 5 };

/* The first line of directory/name; NULL if it cannot be read. */
static char *read_line(const char *directory, const char *name)
{
	AUTO(mem) char *path = path_join(directory, name);
	AUTO(buf) struct buf text = { 0 };
	struct err e;
	if (!file_read(path, LINE_FILE_MAX, &text, &e))
		return NULL;
	return xstrndup(buf_str(&text), strcspn(buf_str(&text), "\r\n"));
}

/* The canonical path that directory/name holds after a prefix. */
static char *follow(const char *directory, const char *name, const char *prefix)
{
	AUTO(mem) char *line = read_line(directory, name);
	const char *target = line ? str_after(line, prefix) : NULL;
	AUTO(mem) char *path = target ? path_join(directory, target) : NULL;
	return path ? realpath(path, NULL) : NULL;
}

bool git_repo_has_history(const char *directory)
{
	return file_exists(directory, "objects") && file_exists(directory, "refs");
}

bool git_repo_is_store(const char *directory)
{
	return file_exists(directory, "HEAD") &&
	       (file_exists(directory, "commondir") || git_repo_has_history(directory));
}

bool git_repo_at(const char *worktree, struct git_repo *out)
{
	AUTO(mem) char *marker = path_join(worktree, ".git");
	struct stat st;
	if (lstat(marker, &st) < 0)
		return false;
	AUTO(mem)
	char *git_dir =
		S_ISDIR(st.st_mode) ? TAKE(marker, NULL) : follow(worktree, ".git", "gitdir: ");
	if (!git_dir)
		git_dir = realpath(marker, NULL);
	if (!git_dir || !file_exists(git_dir, "HEAD"))
		return false;
	AUTO(mem)
	char *common_dir = file_exists(git_dir, "commondir") ? follow(git_dir, "commondir", "")
							     : xstrdup(git_dir);
	if (!common_dir || !git_repo_has_history(common_dir))
		return false;
	*out = (struct git_repo){ xstrdup(worktree), TAKE(git_dir, NULL), TAKE(common_dir, NULL) };
	return true;
}

bool git_repo_find(const char *directory, struct git_repo *out)
{
	AUTO(mem) char *at = realpath(directory, NULL);
	while (at && !git_repo_at(at, out)) {
		AUTO(mem) char *below = TAKE(at, NULL);
		at = str_eq(below, "/") ? NULL : path_parent(below);
	}
	return at;
}

/* The SHA-1 or SHA-256 id that text starts with; NULL if none. */
static char *object_id(const char *text)
{
	size_t size = strspn(text, "0123456789abcdef");
	return size == 40 || size == 64 ? xstrndup(text, size) : NULL;
}

static char *packed_ref(const struct git_repo *r, const char *ref)
{
	AUTO(mem) char *path = path_join(r->common_dir, "packed-refs");
	struct stat st;
	FILE *file = stat(path, &st) == 0 && S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;
	if (!file)
		return NULL;
	AUTO(mem) char *ending = xformat(" %s\n", ref);
	char line[LINE_FILE_MAX], *id = NULL;
	while (!id && fgets(line, sizeof(line), file))
		id = str_ends(line, ending) ? object_id(line) : NULL;
	fclose(file);
	return id;
}

static char *resolve_ref(const struct git_repo *r, const char *ref, int depth)
{
	AUTO(mem) char *line = read_line(r->git_dir, ref);
	if (!line && depth)
		line = read_line(r->common_dir, ref);
	if (!line)
		return packed_ref(r, ref);
	const char *target = str_after(line, "ref: ");
	if (!target)
		return object_id(line);
	bool sound =
		depth < SYMBOLIC_DEPTH_MAX && str_after(target, "refs/") && !strstr(target, "..");
	return sound ? resolve_ref(r, target, depth + 1) : NULL;
}

char *git_repo_head(const struct git_repo *r)
{
	return resolve_ref(r, "HEAD", 0);
}

bool git_repo_has_ref(const struct git_repo *r, const char *ref)
{
	AUTO(mem) char *id = strstr(ref, "..") ? NULL : resolve_ref(r, ref, 1);
	return id;
}

char *git_repo_branch(const struct git_repo *r)
{
	AUTO(mem) char *line = read_line(r->git_dir, "HEAD");
	return line ? xstrdup(str_after(line, "ref: refs/heads/")) : NULL;
}

void drop_git_repo(struct git_repo *r)
{
	free(r->worktree);
	free(r->git_dir);
	free(r->common_dir);
	*r = (struct git_repo){ 0 };
}
