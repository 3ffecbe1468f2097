/* A call's output on the disk.
 *
 * The file is the plain output until it may grow no more. From then on its first half stays, and
 * its second half is a ring that holds the newest bytes. A note beside the file then gives its
 * shape, and an empty note with no file stands for output that was dropped whole. */
#include "daemon/process/saved_output.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/process/saved_output_quota.h"

#include <fcntl.h>
#include <sys/param.h>

struct shape {
	int64_t head, ring; /* the sizes of the two halves */
	int64_t total;
};

struct saved {
	struct saved_file *file;
	int fd, note;
	int64_t limit;
	struct shape shape; /* while the file grows, all of it is the head */
	bool full;
};

static char *path_of(const char *session, const char *task)
{
	const char *digits = str_after(task, "call_");
	if (!digits || digits[strspn(digits, "0123456789abcdef")])
		return NULL;
	AUTO(mem) char *directory = host_session_path(session, SAVED_DIRECTORY);
	return path_join(directory, task);
}

static int open_note(const char *path, int flags)
{
	AUTO(mem) char *note = xformat("%s" SAVED_NOTE, path);
	return open(note, flags | O_CLOEXEC, 0600);
}

/* Where a byte past the head lies in the file. A ring that has not come round yet moves nothing. */
static int64_t place_in_ring(const struct shape *shape, int64_t offset)
{
	return shape->head + (offset - shape->head) % shape->ring;
}

struct saved *saved_open(const char *session, const char *task, int64_t limit)
{
	AUTO(mem) char *path = path_of(session, task), *directory = path_parent(path);
	struct saved *s = NEW(struct saved);
	*s = (struct saved){
		.file = saved_quota_enter(path), .fd = -1, .note = -1, .limit = limit
	};
	struct err ignored; /* the result says how much was saved */
	if (file_make_dirs(directory, 0700, &ignored))
		s->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return s;
}

/* Returns how many bytes it took. */
static size_t grow(struct saved *s, const char *data, size_t size)
{
	int64_t held = s->shape.head, wanted = MIN(held + (int64_t)size, s->limit);
	int64_t granted = saved_quota_claim(s->file, wanted);
	ssize_t written = pwrite(s->fd, data, granted - held, held);
	s->shape.total = s->shape.head += MAX(written, 0);
	return s->shape.head - held;
}

static void stop_growing(struct saved *s)
{
	s->full = true;
	s->note = open_note(saved_quota_path(s->file), O_WRONLY | O_CREAT | O_TRUNC);
	s->shape.ring = s->shape.head / 2;
	s->shape.head -= s->shape.ring;
}

static bool write_note(const struct saved *s)
{
	return pwrite(s->note, &s->shape, sizeof(s->shape), 0) == sizeof(s->shape);
}

static bool write_ring(const struct saved *s, const char *data, int64_t size)
{
	const struct shape *shape = &s->shape;
	for (int64_t left = MIN(size, shape->ring), run; left; left -= run) {
		int64_t place = place_in_ring(shape, shape->total - left);
		run = MIN(left, shape->head + shape->ring - place);
		if (pwrite(s->fd, data + size - left, run, place) != run)
			return false;
	}
	return true;
}

void saved_add(struct saved *s, const char *data, size_t size)
{
	size_t taken = s->full ? 0 : grow(s, data, size);
	if (taken == size)
		return;
	if (!s->full)
		stop_growing(s);
	s->shape.total += (int64_t)(size - taken);
	if (write_note(s) && write_ring(s, data + taken, (int64_t)(size - taken)))
		return;
	/* A ring with a hole would put bytes in the wrong order, so only the head is left. */
	s->shape.ring = 0;
	UNUSED int ignored = ftruncate(s->fd, s->shape.head);
	write_note(s);
}

int64_t saved_size(const struct saved *s)
{
	return s->shape.head + s->shape.ring;
}

void saved_close(struct saved *s)
{
	if (!s)
		return;
	saved_quota_leave(s->file);
	drop_fd(&s->fd);
	drop_fd(&s->note);
	free(s);
}

static struct shape read_shape(int note, int64_t size)
{
	struct shape shape;
	bool noted = pread(note, &shape, sizeof(shape), 0) == sizeof(shape) && shape.head >= 0 &&
		     shape.head <= size && shape.ring >= 0 && shape.ring <= size - shape.head &&
		     shape.total >= shape.head + shape.ring;
	/* An empty note found no room. Nothing went round then, and an unknown length was lost. */
	return noted ? shape : (struct shape){ .head = size, .total = size + (note >= 0) };
}

static bool read_run(int fd, int64_t place, int64_t size, struct buf *out)
{
	ssize_t got = pread(fd, buf_reserve(out, size), size, place);
	buf_grew(out, MAX(got, 0));
	return got == size;
}

static bool read_page(int fd, const struct shape *shape, int64_t max, struct saved_page *out)
{
	if (out->start < shape->head)
		return read_run(fd, out->start, MIN(max, shape->head - out->start), &out->bytes);
	out->start = MAX(out->start, shape->total - shape->ring);
	if (out->start >= shape->total)
		return true;
	int64_t size = MIN(max, shape->total - out->start),
		place = place_in_ring(shape, out->start);
	int64_t run = MIN(size, shape->head + shape->ring - place);
	return read_run(fd, place, run, &out->bytes) &&
	       read_run(fd, shape->head, size - run, &out->bytes);
}

bool saved_read(const char *session, const char *task, int64_t cursor, size_t max,
		struct saved_page *out, struct err *e)
{
	AUTO(mem) char *path = path_of(session, task);
	AUTO(fd) int note = path ? open_note(path, O_RDONLY) : -1;
	AUTO(fd) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat st;
	if (fd < 0 && note >= 0)
		return fail(e, ERR_NOT_FOUND, 0,
			    "the output of %s is no longer kept: it was dropped to make room for "
			    "newer output. To keep a long output, redirect it to a file",
			    task);
	if (fd < 0 || fstat(fd, &st) < 0)
		return fail(e, ERR_NOT_FOUND, 0, "this session has no output with taskID %s", task);
	struct shape shape = read_shape(note, st.st_size);
	out->start = cursor;
	out->total = shape.total;
	return read_page(fd, &shape, (int64_t)max, out) ||
	       fail(e, ERR_IO, errno, "cannot read the output of %s", task);
}
