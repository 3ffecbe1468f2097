/* The secret files of one project, each read again when it changes. */
#include "daemon/secrets/sources.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/handles.h"
#include "daemon/secrets/parse.h"

#include <fcntl.h>

/* Every call checks each of these files for changes, so their number has a bound. */
enum { FILES_MAX = 1024, FILE_SIZE_MAX = 4 << 20 };

struct source_file {
	char *path;
	struct stat st; /* as it was read; zeroed if it must be read again */
};

bool secret_sources_read(const char *path, size_t max, struct buf *out)
{
	const char *name = path_name(path);
	buf_cut(out, 0);
	if (str_after(name, "zuno.db") || str_eq(name, "daemon.lock"))
		return false;
	AUTO(fd) int fd = open_and_read(AT_FDCWD, path, O_RDONLY, max, out);
	return fd >= 0;
}

static void remove_file(struct secret_sources *s, size_t index)
{
	free(s->files[index].path);
	s->files[index] = s->files[--s->count];
}

/* False if the file is gone. A link is read by the format that its own name gives. */
static bool read_if_changed(struct source_file *f, struct values *values)
{
	struct stat st;
	if (stat(f->path, &st) < 0)
		return lstat(f->path, &st) == 0;
	if (file_stamps_equal(&st, &f->st))
		return true;
	bool recent = file_stamp_is_recent(&st);
	AUTO(mem) char *real = realpath(f->path, NULL);
	AUTO(buf) struct buf content = { 0 };
	const struct secret_file *kind = secret_file_of(f->path);
	errno = 0;
	if (kind && real && secret_sources_read(real, FILE_SIZE_MAX, &content))
		parse_secrets(kind, path_name(f->path), slice_of_buf(&content), values);
	else
		recent |= !real || errno == EMFILE || errno == ENFILE;
	f->st = recent ? (struct stat){ 0 } : st;
	return true;
}

/* When there are too many, one that was read makes way, and its values stay known. */
static void take_in(struct secret_sources *s, const char *path, struct values *values)
{
	size_t deepest = 0;
	for (size_t i = 0; i < s->count; i++) {
		if (str_eq(s->files[i].path, path))
			return;
		if (strlen(s->files[i].path) > strlen(s->files[deepest].path))
			deepest = i;
	}
	struct source_file file = { .path = xstrdup(path) };
	if (!read_if_changed(&file, values)) {
		free(file.path);
		return;
	}
	if (s->count == FILES_MAX)
		remove_file(s, deepest);
	*PUSH(s->files, s->count) = file;
}

void secret_sources_update(struct secret_sources *s, const struct strv *paths,
			   struct values *values)
{
	for (size_t i = s->count; i-- > 0;)
		if (!read_if_changed(&s->files[i], values))
			remove_file(s, i);
	STRV_EACH (path, paths)
		take_in(s, path, values);
}

void drop_secret_sources(struct secret_sources *s)
{
	while (s->count)
		remove_file(s, 0);
	free(TAKE(s->files, NULL));
}
