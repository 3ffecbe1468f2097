/* For one writable root, the spans of time in which a call could write to it. */
#include "daemon/config/agent_work_journal.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/digest.h"
#include "daemon/base/mutex.h"

#include <fcntl.h>
#include <sys/param.h>

/* Spans are opened and closed on the loop, and read on any thread. */
static pthread_mutex_t journals = PTHREAD_MUTEX_INITIALIZER;
static struct journal_entry *open_entries;
static int64_t began_ns;

__attribute__((constructor)) static void note_beginning(void)
{
	began_ns = now_ms() * 1000000;
}

static char *journal_path(const char *data_directory, const char *root)
{
	return xformat("%s/work/%s", data_directory, digest_of_str(root).hex);
}

/* Whether this process has a span open in the journal: at offset, or with -1 anywhere. */
static bool is_open(const char *path, off_t offset)
{
	for (const struct journal_entry *entry = open_entries; entry; entry = entry->next)
		if ((offset < 0 || entry->offset == offset) && str_eq(entry->path, path))
			return true;
	return false;
}

static bool store(int fd, const struct span *span, off_t offset)
{
	return pwrite(fd, span, sizeof(*span), offset) == sizeof(*span);
}

static bool read_spans(int fd, const char *path, struct buf *out, struct err *e)
{
	if (lseek(fd, 0, SEEK_SET) < 0 || !file_read_fd(fd, SIZE_MAX / 2, out, e))
		return false;
	struct span *spans = (struct span *)out->data;
	for (size_t i = 0; i < out->size / sizeof(*spans); i++) {
		off_t offset = (off_t)(i * sizeof(*spans));
		if (spans[i].end != SPAN_OPEN || is_open(path, offset))
			continue;
		spans[i].end = began_ns;
		store(fd, &spans[i], offset);
	}
	return true;
}

static size_t join_spans(struct span *spans, size_t count, int64_t gap)
{
	size_t last = 0;
	for (size_t i = 1; i < count; i++) {
		if (spans[i].start - spans[last].end > gap) {
			spans[++last] = spans[i];
			continue;
		}
		spans[last].start = MIN(spans[last].start, spans[i].start);
		spans[last].end = MAX(spans[last].end, spans[i].end);
		uint64_t unwatched = (spans[last].untouched | spans[i].untouched) & SPAN_UNWATCHED;
		spans[last].untouched = (spans[last].untouched & spans[i].untouched) | unwatched;
	}
	return last + 1;
}

/* In place, since a crash half-way then leaves some time recorded twice, and none lost. */
static bool compact(int fd, const char *path, off_t *size, struct err *e)
{
	AUTO(buf) struct buf all = { 0 };
	if (!read_spans(fd, path, &all, e))
		return false;
	size_t count = all.size / sizeof(struct span);
	for (int64_t gap = 1000000; count > JOURNAL_SPANS_MAX / 2 && gap < INT64_MAX / 2; gap *= 2)
		count = join_spans((struct span *)all.data, count, gap);
	*size = (off_t)(count * sizeof(struct span));
	return pwrite(fd, all.data, *size, 0) == *size && ftruncate(fd, *size) == 0;
}

static int open_for_writing(const char *path, struct err *e)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	AUTO(mem) char *directory = path_parent(path);
	return file_make_dirs(directory, 0700, e) ? open(path, O_RDWR | O_CLOEXEC | O_CREAT, 0600)
						  : -1;
}

bool journal_open(struct journal_entry *entry, const char *data_directory, const char *root,
		  struct err *e)
{
	AUTO(mem) char *path = journal_path(data_directory, root);
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&journals);
	AUTO(fd) int fd = open_for_writing(path, e);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END), each = sizeof(struct span);
	bool crowded = size / each >= JOURNAL_SPANS_MAX && !is_open(path, -1);
	entry->span.end = SPAN_OPEN;
	if (size < 0 || (crowded && !compact(fd, path, &size, e)) ||
	    !store(fd, &entry->span, size - size % each))
		return fail(e, ERR_IO, errno, "cannot write %s", path);
	entry->path = TAKE(path, NULL);
	entry->offset = size - size % each;
	entry->next = TAKE(open_entries, entry);
	return true;
}

void journal_close(struct journal_entry *entry)
{
	if (!entry->path)
		return;
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&journals);
	/* If this fails, the span stays open on the disk, as after a crash. */
	AUTO(fd) int fd = open(entry->path, O_WRONLY | O_CLOEXEC);
	store(fd, &entry->span, entry->offset);
	struct journal_entry **link = &open_entries;
	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	free(TAKE(entry->path, NULL));
}

bool journal_read(const char *data_directory, const char *root, struct buf *spans)
{
	AUTO(mem) char *path = journal_path(data_directory, root);
	AUTO(fd) int fd = open(path, O_RDWR | O_CLOEXEC);
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&journals);
	struct err ignored;
	return fd < 0 ? errno == ENOENT : read_spans(fd, path, spans, &ignored);
}
