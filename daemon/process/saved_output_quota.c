/* The room that the saved output of all sessions shares. */
#include "daemon/process/saved_output_quota.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/statvfs.h>
#include <uv.h>

enum {
	TOTAL_MAX = 192 << 20,
	/* Of the disk's room, less what the database needs to go on, output gets one part in four.
	 */
	DISK_RESERVE = 2 << 20,
	DISK_PARTS = 4,
	/* Room is counted in these, which also bounds the number of files. */
	UNIT = 64 << 10,
};

struct saved_file {
	TAILQ_ENTRY(saved_file) link;
	char *path;
	int64_t claimed;
	struct timespec written; /* only for the survey */
};

TAILQ_HEAD(files, saved_file);

static struct files finished = TAILQ_HEAD_INITIALIZER(finished); /* oldest first */
static int64_t finished_bytes, growing_bytes;
static int64_t freeing_bytes; /* dropped, and not yet free on the disk */

static struct {
	uv_work_t work;
	struct strv entered; /* since it began */
	struct saved_file *found;
	size_t count;
	bool running;
} survey;

static int64_t in_units(int64_t size)
{
	return roundup(MAX(size, 1), UNIT);
}

static void forget(struct saved_file *f)
{
	TAILQ_REMOVE(&finished, f, link);
	finished_bytes -= f->claimed;
	free(f->path);
	free(f);
}

struct closing {
	uv_fs_t request;
	int64_t bytes;
};

static void closing_on_done(uv_fs_t *request)
{
	struct closing *c = OWNER(request, struct closing, request);
	freeing_bytes -= c->bytes;
	uv_fs_req_cleanup(request);
	free(c);
}

/* Freeing a large file's blocks is slow, and happens at its last close. So that is off the loop. */
static void drop_oldest(void)
{
	struct saved_file *f = TAILQ_FIRST(&finished);
	AUTO(mem) char *note = xformat("%s" SAVED_NOTE, f->path);
	int fd = open(f->path, O_RDONLY | O_CLOEXEC);
	unlink(f->path);
	AUTO(fd) int emptied = open(note, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0) {
		struct closing *c = NEW(struct closing);
		freeing_bytes += c->bytes = f->claimed;
		uv_fs_close(uv_default_loop(), &c->request, fd, closing_on_done);
	}
	forget(f);
}

static int64_t allowance(void)
{
	struct statvfs disk;
	if (statvfs(host.dirs.data, &disk) < 0 || !disk.f_blocks)
		return TOTAL_MAX;
	int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize) + freeing_bytes + finished_bytes +
		       growing_bytes - DISK_RESERVE;
	return MIN(room / DISK_PARTS, TOTAL_MAX);
}

static void fit_into(int64_t allowed)
{
	while (finished_bytes + growing_bytes > allowed && !TAILQ_EMPTY(&finished))
		drop_oldest();
}

struct saved_file *saved_quota_enter(const char *path)
{
	struct saved_file *f = NEW(struct saved_file);
	f->path = xstrdup(path);
	if (survey.running)
		strv_add(&survey.entered, path);
	return f;
}

const char *saved_quota_path(const struct saved_file *f)
{
	return f->path;
}

int64_t saved_quota_claim(struct saved_file *f, int64_t size)
{
	if (size <= f->claimed)
		return size;
	/* Files that still grow cannot be dropped. Each takes at most half of what the others have
	 * left, so that a few noisy servers leave room for the next command. */
	int64_t allowed = allowance(), others = growing_bytes - f->claimed;
	f->claimed = MAX(f->claimed, MIN(in_units(size), (allowed - others) / 2));
	growing_bytes = others + f->claimed;
	fit_into(allowed);
	return MIN(size, f->claimed);
}

void saved_quota_leave(struct saved_file *f)
{
	growing_bytes -= f->claimed;
	finished_bytes += f->claimed = in_units(f->claimed);
	TAILQ_INSERT_TAIL(&finished, f, link);
	fit_into(TOTAL_MAX);
}

void saved_quota_forget(const struct strv *sessions)
{
	AUTO(strv) struct strv gone = { 0 };
	STRV_EACH (session, sessions)
		strv_push(&gone, host_session_path(session, SAVED_DIRECTORY));
	strv_sort(&gone);
	for (struct saved_file *f = TAILQ_FIRST(&finished), *next; f && gone.count; f = next) {
		AUTO(mem) char *directory = path_parent(f->path);
		next = TAILQ_NEXT(f, link);
		if (strv_has_sorted(&gone, directory))
			forget(f);
	}
}

static int newest_first(const void *left, const void *right)
{
	const struct saved_file *a = left, *b = right;
	int64_t later =
		b->written.tv_sec - a->written.tv_sec ?: b->written.tv_nsec - a->written.tv_nsec;
	return later ? (later > 0) - (later < 0) : strcmp(b->path, a->path);
}

static void survey_disk(UNUSED uv_work_t *work)
{
	AUTO(mem) char *pattern = host_session_path("*", SAVED_DIRECTORY "/*");
	AUTO(strv) struct strv paths = { 0 };
	file_find_matches(pattern, &paths);
	STRV_EACH (path, &paths) {
		struct stat st;
		if (!str_ends(path, SAVED_NOTE) && lstat(path, &st) == 0 && S_ISREG(st.st_mode))
			*PUSH(survey.found, survey.count) = (struct saved_file){
				.path = xstrdup(path),
				.claimed = in_units(st.st_size),
				.written = st.st_mtim,
			};
	}
	if (survey.count)
		qsort(survey.found, survey.count, sizeof(*survey.found), newest_first);
}

static void survey_on_done(UNUSED uv_work_t *work, UNUSED int status)
{
	for (size_t i = 0; i < survey.count; i++) {
		if (strv_has(&survey.entered, survey.found[i].path)) {
			free(survey.found[i].path);
			continue;
		}
		struct saved_file *f = NEW(struct saved_file);
		*f = survey.found[i];
		finished_bytes += f->claimed;
		TAILQ_INSERT_HEAD(&finished, f, link);
	}
	if (survey.entered.count)
		fit_into(allowance());
	survey.running = false;
	drop_strv(&survey.entered);
	free(TAKE(survey.found, NULL));
}

void saved_quota_survey(void)
{
	survey.running = true;
	uv_queue_work(uv_default_loop(), &survey.work, survey_disk, survey_on_done);
}
