/* Keeping the database when its files are removed or replaced under the daemon.
 *
 * SQLite goes on using files that have lost their names, and all that it commits to them vanishes
 * with the process. They are whole until then, so the database is copied back from them. That is
 * done at its next use and not at once, which would get in the way of an `rm -r`. */
#include "common/file.h"
#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "daemon/base/host.h"
#include "daemon/store/db.h"

#include <fcntl.h>
#include <stdio.h>

enum { MAIN, LOG, INDEX, PART_COUNT };

static const char *const suffixes[PART_COUNT] = { [MAIN] = "", [LOG] = "-wal", [INDEX] = "-shm" };

static struct {
	char *directory;
	char *paths[PART_COUNT];
	struct stat files[PART_COUNT];
	bool (*is_ours)(struct err *e);
	char *saved; /* the copy that was left for the user when another daemon took over */
} place;

void rescue_note_files(const char *directory, const char *path)
{
	free(TAKE(place.directory, xstrdup(directory)));
	for (size_t i = 0; i < PART_COUNT; i++) {
		free(TAKE(place.paths[i], xformat("%s%s", path, suffixes[i])));
		stat(place.paths[i], &place.files[i]);
	}
}

void store_watch_directory(bool (*is_ours)(struct err *e))
{
	place.is_ours = is_ours;
}

static bool is_foreign(size_t part)
{
	struct stat st;
	return stat(place.paths[part], &st) == 0 && !file_is_same(&st, &place.files[part]);
}

/* SQLite takes an emptied database for a new one, and throws its log away. */
static bool is_in_place(void)
{
	struct stat st;
	for (size_t i = 0; i < PART_COUNT; i++)
		if (stat(place.paths[i], &st) < 0 || !file_is_same(&st, &place.files[i]) ||
		    (i == MAIN && !st.st_size))
			return false;
	return true;
}

static bool is_in_use(void)
{
	for (sqlite3_stmt *q = NULL; (q = sqlite3_next_stmt(db.connection, q));)
		if (sqlite3_stmt_busy(q))
			return true;
	return !sqlite3_get_autocommit(db.connection);
}

static bool check_whole(struct err *e)
{
	AUTO(strv) struct strv findings = { 0 };
	return (db_strings(db_query("PRAGMA quick_check(1)", ""), &findings, e) &&
		strv_has(&findings, "ok")) ||
	       fail(e, ERR_IO, 0,
		    "%s was overwritten while zunod had it open, and is damaged. Run `zuno daemon "
		    "stop`, then restore it, or move it away to start afresh",
		    place.paths[MAIN]);
}

/* Writes the open database to a new file, and syncs that. */
static bool copy_to(const char *path, struct err *e)
{
	sqlite3 *copy = NULL;
	unlink(path);
	int status = sqlite3_open(path, &copy)
			     ?: sqlite3_exec(copy, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
	sqlite3_backup *backup =
		status ? NULL : sqlite3_backup_init(copy, "main", db.connection, "main");
	status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
	sqlite3_backup_finish(backup);
	sqlite3_close(copy);
	if (status == SQLITE_DONE)
		return true;
	unlink(path);
	return fail(e, status == SQLITE_FULL ? ERR_FULL : ERR_IO, 0, "cannot write %s: %s", path,
		    sqlite3_errstr(status));
}

/* A database that somebody has put in our place is kept, with its log. */
static bool move_foreign(const char *aside, struct err *e)
{
	for (size_t i = MAIN; i <= LOG; i++) {
		AUTO(mem) char *path = xformat("%s%s", aside, suffixes[i]);
		if (is_foreign(i) && rename(place.paths[i], path) < 0)
			return fail(e, ERR_IO, errno, "cannot move %s aside", place.paths[i]);
	}
	return true;
}

/* The copy has the same pages as the old log, so a crash that leaves both does no harm. */
static bool swap_in(const char *draft, struct err *e)
{
	AUTO(mem) char *directory = xstrdup(place.directory);
	AUTO(fd) int parent = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (rename(draft, place.paths[MAIN]) < 0 || fsync(parent) < 0)
		return fail(e, ERR_IO, errno, "cannot put %s in its place", draft);
	disk_abandon();
	unlink(place.paths[LOG]);
	unlink(place.paths[INDEX]);
	if (store_open(directory, e))
		return true;
	/* Nothing works without a database, and the next daemon finds this one whole. */
	log_line(LOG_ERR, "%s", e->msg);
	_exit(EXIT_FAILURE);
}

static bool put_back(struct err *e)
{
	AUTO(mem) char *draft = xformat("%s.draft", place.paths[MAIN]);
	AUTO(mem) char *aside = xformat("%s.%s", place.paths[MAIN], id_new("put").text);
	bool replaced = is_foreign(MAIN);
	if (!check_whole(e))
		return false;
	disk_pause();
	bool back = copy_to(draft, e) && move_foreign(aside, e) && swap_in(draft, e);
	disk_resume();
	if (!back)
		return fail_in(e, "nothing can be stored, because the database was removed or "
				  "replaced while zunod had it open");
	free(host.notice);
	host.notice =
		xformat("%s was %s while zunod had it open, so zunod has written it again%s%s. "
			"To delete or replace it, run `zuno daemon stop` first",
			place.paths[MAIN], replaced ? "replaced" : "removed, or a part of it,",
			replaced ? "; the other file is now " : "", replaced ? aside : "");
	log_line(LOG_WARNING, "%s", host.notice);
	return true;
}

/* The names are another daemon's now, so our sessions are left beside them. */
static void save_aside(struct err *e)
{
	AUTO(mem) char *path = xformat("%s.%s", place.paths[MAIN], id_new("lost").text);
	struct err problem;
	if (!place.saved && copy_to(path, &problem)) {
		place.saved = TAKE(path, NULL);
		log_line(LOG_WARNING, "%s; the earlier sessions are in %s", e->msg, place.saved);
	}
	if (place.saved)
		err_set(e, e->kind, 0, "%s; the earlier sessions are in %s", e->msg, place.saved);
}

bool store_check(struct err *e)
{
	if (!db.connection)
		return true;
	if (place.is_ours && !place.is_ours(e)) {
		if (e->kind == ERR_CONFLICT && !is_in_place())
			save_aside(e);
		return false;
	}
	bool in_place = is_in_place();
	if ((in_place && !disk_was_overwritten()) || is_in_use())
		return true;
	if (!in_place)
		return put_back(e);
	/* What counts is the file, and not the pages of it that SQLite remembers. */
	sqlite3_db_release_memory(db.connection);
	if (!check_whole(e))
		return false;
	disk_stamp();
	return true;
}
