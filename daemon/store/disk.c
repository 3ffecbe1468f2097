/* Getting commits onto the disk without making the loop wait for it. */
#include "daemon/store/db.h"

#include "common/file.h"
#include "common/mem.h"

#include <fcntl.h>
#include <pthread.h>
#include <uv.h>

enum { CHECKPOINT_PAGES = 2000, CATCH_UP_PAGES = 4 * CHECKPOINT_PAGES };

struct waiter {
	void (*done)(void *data, const struct err *e);
	void *data;
};

/* Closing any descriptor of the database would drop SQLite's locks, so these stay open with it. */
enum { LOG_FILE, MAIN_FILE, DIRECTORY, FILE_COUNT };
static int files[FILE_COUNT] = { -1, -1, -1 };
/* Other threads use the files under a read lock, so that disk_pause can wait for them. */
static pthread_rwlock_t in_use = PTHREAD_RWLOCK_INITIALIZER;
/* The database's own file, as we last wrote to it. */
static struct stat stamp;

/* One sync at a time serves everyone who was waiting when it began. */
static struct {
	uv_work_t work;
	struct waiter *waiting, *served;
	size_t waiting_count, served_count;
	bool ever; /* the database's own file and name have been synced */
	int error;
} syncing;

static struct {
	uv_work_t work;
	sqlite3 *connection;
	const char *path;
	int log_pages;
	bool running;
	void (*compacted)(void);
} checkpoint;

static void sync_work(UNUSED uv_work_t *work)
{
	pthread_rwlock_rdlock(&in_use);
	syncing.error = 0;
	for (size_t i = 0; i < (syncing.ever ? 1 : FILE_COUNT); i++)
		if (fdatasync(files[i]) < 0)
			syncing.error = errno;
	syncing.ever |= !syncing.error;
	pthread_rwlock_unlock(&in_use);
}

static void sync_start(void);

static void sync_on_done(UNUSED uv_work_t *work, UNUSED int status)
{
	struct err e;
	if (syncing.error)
		err_set(&e, ERR_IO, syncing.error, "cannot sync the database");
	for (size_t i = 0; i < syncing.served_count; i++)
		syncing.served[i].done(syncing.served[i].data, syncing.error ? &e : NULL);
	free(TAKE(syncing.served, NULL));
	sync_start();
}

static void sync_start(void)
{
	if (syncing.served || !syncing.waiting)
		return;
	syncing.served = TAKE(syncing.waiting, NULL);
	syncing.served_count = TAKE(syncing.waiting_count, 0);
	uv_queue_work(uv_default_loop(), &syncing.work, sync_work, sync_on_done);
}

void store_sync(void (*done)(void *data, const struct err *e), void *data)
{
	*PUSH(syncing.waiting, syncing.waiting_count) = (struct waiter){ done, data };
	sync_start();
}

static int log_on_commit(UNUSED void *data, UNUSED sqlite3 *connection, UNUSED const char *name,
			 int pages)
{
	checkpoint.log_pages = pages;
	return SQLITE_OK;
}

static void checkpoint_work(UNUSED uv_work_t *work)
{
	sqlite3 **own = &checkpoint.connection;
	pthread_rwlock_rdlock(&in_use);
	/* A failed open yields a handle too, which would never work. */
	if (!*own &&
	    sqlite3_open_v2(checkpoint.path, own, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
		sqlite3_close(TAKE(*own, NULL));
	else
		sqlite3_exec(*own, "PRAGMA wal_checkpoint(PASSIVE)", NULL, NULL, NULL);
	pthread_rwlock_unlock(&in_use);
}

/* This mode waits for readers, and another program's, such as a backup, may stay for long. */
static void empty_log(void)
{
	sqlite3_busy_timeout(db.connection, 0);
	sqlite3_wal_checkpoint_v2(db.connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	sqlite3_busy_timeout(db.connection, DB_BUSY_MS);
}

/* The log starts over only when nothing was added during a checkpoint. Under steady load the loop
 * therefore copies the last few pages itself. */
static void checkpoint_on_done(UNUSED uv_work_t *work, UNUSED int status)
{
	checkpoint.running = false;
	void (*compacted)(void) = TAKE(checkpoint.compacted, NULL);
	if (db.connection && (compacted || checkpoint.log_pages > CATCH_UP_PAGES))
		empty_log();
	checkpoint.log_pages = 0;
	disk_stamp();
	if (db.connection)
		room_review(checkpoint.path);
	if (compacted)
		compacted();
}

static void checkpoint_start(void)
{
	if (TAKE(checkpoint.running, true))
		return;
	uv_queue_work(uv_default_loop(), &checkpoint.work, checkpoint_work, checkpoint_on_done);
}

bool disk_before_commit(void)
{
	bool claimed = room_claim(files[MAIN_FILE]);
	disk_stamp();
	return claimed;
}

void disk_stamp(void)
{
	fstat(files[MAIN_FILE], &stamp);
}

bool disk_was_overwritten(void)
{
	struct stat now;
	return !checkpoint.running && fstat(files[MAIN_FILE], &now) == 0 &&
	       !file_stamps_equal(&now, &stamp);
}

void disk_after_commit(void)
{
	if (checkpoint.log_pages > CHECKPOINT_PAGES)
		checkpoint_start();
}

void disk_compact(void (*done)(void))
{
	checkpoint.compacted = done;
	checkpoint_start();
}

bool disk_open(const char *directory, const char *path, struct err *e)
{
	AUTO(mem) char *log = xformat("%s-wal", path);
	const char *paths[] = { [LOG_FILE] = log, [MAIN_FILE] = path, [DIRECTORY] = directory };
	for (size_t i = 0; i < FILE_COUNT; i++)
		if ((files[i] = open(paths[i], (i == MAIN_FILE ? O_RDWR : O_RDONLY) | O_CLOEXEC)) <
		    0)
			return fail(e, ERR_IO, errno, "cannot open %s", paths[i]);
	checkpoint.path = sqlite3_db_filename(db.connection, "main");
	sqlite3_wal_hook(db.connection, log_on_commit, NULL);
	disk_stamp();
	return true;
}

static void close_files(void)
{
	sqlite3_close(TAKE(checkpoint.connection, NULL));
	sql_close(&db);
	for (size_t i = 0; i < FILE_COUNT; i++)
		drop_fd(&files[i]);
}

void disk_pause(void)
{
	pthread_rwlock_wrlock(&in_use);
}

void disk_resume(void)
{
	pthread_rwlock_unlock(&in_use);
}

void disk_abandon(void)
{
	sqlite3_db_config(db.connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	syncing.ever = false;
	close_files();
}

void disk_close(void)
{
	/* Other threads are at work on these. The log is whole, and the next start reads it. */
	if (checkpoint.running || syncing.served)
		return;
	close_files();
}
