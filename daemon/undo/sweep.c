/* Freeing the checkpoints of workspaces that are gone, and the oldest ones. */
#include "daemon/undo/sweep.h"

#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/base/host.h"
#include "daemon/store/sessions.h"
#include "daemon/undo/queue.h"
#include "daemon/undo/space.h"

#include <fcntl.h>

enum {
	DELAY_MS = 500,
	/* A workspace that is gone may be on a disk that is unplugged, or may have been removed by
	 * mistake. So its steps stay for this long after their last use. */
	GONE_FOR_S = 7 * 24 * 3600,
	TURNS_SPARED = 5,
	OTHER_STEPS_SPARED = 20,
};

struct stored {
	char *name;
	int64_t used_at; /* the file's modification time */
	int64_t size;
	bool gone;
	/* A sweep has dropped its entries. That is no use of it, so the sweep set its modification
	 * time back, which left its change time ahead. */
	bool emptied;
};

/* What a sweep does to each ledger in turn, from the one that was used longest ago. The first two
 * lose nothing that a user could still ask for. */
enum stage { STAGE_GONE, STAGE_ENTRIES, STAGE_TURNS, STAGE_OTHER_STEPS, STAGE_WHOLE, STAGE_END };

static struct {
	uv_timer_t timer;
	uv_work_t survey;
	struct ledger_task task;
	bool running, again;
	struct strv directories; /* of all sessions */
	struct stored *ledgers;
	size_t count, next;
	enum stage stage;
	struct space space;
} sweep;

/* The last quarter is left for the next scans. */
static bool is_near_cap(void)
{
	return sweep.space.used > sweep.space.cap / 4 * 3;
}

static int by_use(const void *first, const void *second)
{
	const struct stored *a = first, *b = second;
	return (a->used_at > b->used_at) - (a->used_at < b->used_at);
}

static void survey_off_loop(UNUSED uv_work_t *request)
{
	AUTO(mem) char *place = space_directory();
	AUTO(strv) struct strv names = { 0 }, present = { 0 };
	space_ledger_names(&names);
	STRV_EACH (directory, &sweep.directories) {
		AUTO(mem) char *name = space_ledger_name(directory);
		if (strv_has_sorted(&names, name) &&
		    (access(directory, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR)))
			strv_add(&present, name);
	}
	strv_sort(&present);
	STRV_EACH (name, &names) {
		AUTO(mem) char *path = path_join(place, name);
		struct stat st;
		if (stat(path, &st) == 0)
			*PUSH(sweep.ledgers, sweep.count) =
				(struct stored){ xstrdup(name), file_time(st.st_mtim), st.st_size,
						 .gone = !strv_has_sorted(&present, name),
						 .emptied = file_time(st.st_ctim) >
							    file_time(st.st_mtim) };
	}
	if (sweep.count)
		qsort(sweep.ledgers, sweep.count, sizeof(*sweep.ledgers), by_use);
	sweep.space = space_measure();
}

static bool has_expired(const struct stored *ledger)
{
	return ledger->gone && now_ms() / 1000 - ledger->used_at / SECOND_NS > GONE_FOR_S;
}

static bool is_due(const struct stored *ledger)
{
	/* The workspace that was used last would have to be copied again at once. */
	bool is_latest = ledger == &sweep.ledgers[sweep.count - 1];
	switch (sweep.stage) {
	case STAGE_GONE:
		return has_expired(ledger) || (ledger->gone && !ledger->emptied);
	case STAGE_ENTRIES:
		return !is_latest && !ledger->emptied && (is_near_cap() || sweep.space.spare < 0);
	case STAGE_WHOLE:
		return !is_latest && is_near_cap();
	default:
		return is_near_cap();
	}
}

static void account_for(struct stored *ledger, const char *file)
{
	struct stat st;
	int64_t size = stat(file, &st) == 0 ? st.st_size : 0;
	int64_t freed = TAKE(ledger->size, size) - size;
	sweep.space.used -= freed;
	sweep.space.spare += freed;
}

/* The entries of a turn that was left open are the only copy of what it last destroyed. */
static bool drop_entries_of(struct ledger *l, bool *has_steps, struct err *e)
{
	ledger_begin(l);
	AUTO(step_list) struct step_list unfinished = ledger_open_turns(l);
	if (!unfinished.count)
		ledger_drop_entries(l);
	*has_steps = ledger_has_steps(l);
	return ledger_commit(l, e);
}

static bool drop_oldest_steps(struct workspace *w, struct stored *stored, struct err *e)
{
	bool turns = sweep.stage == STAGE_TURNS;
	for (bool removed = true; removed && is_near_cap(); account_for(stored, w->file)) {
		ledger_begin(w->ledger);
		removed = ledger_remove_oldest(w->ledger, turns,
					       turns ? TURNS_SPARED : OTHER_STEPS_SPARED);
		if (!ledger_commit(w->ledger, e))
			return false;
	}
	return true;
}

static bool sweep_work(struct ledger_task *t, struct err *e)
{
	struct workspace *w = t->workspace;
	struct stored *stored = &sweep.ledgers[sweep.next - 1];
	bool stays = sweep.stage != STAGE_WHOLE && !has_expired(stored);
	if (sweep.stage == STAGE_TURNS || sweep.stage == STAGE_OTHER_STEPS) {
		if (!drop_oldest_steps(w, stored, e))
			return false;
	} else if (t->turns) {
		return true;
	} else if (stays && !drop_entries_of(w->ledger, &stays, e)) {
		return false;
	} else {
		stored->emptied = true;
		if (!stays)
			ledger_destroy(TAKE(w->ledger, NULL));
	}
	struct timespec used_at = file_timespec(stored->used_at);
	if (stored->emptied)
		utimensat(AT_FDCWD, w->file, (struct timespec[]){ used_at, used_at }, 0);
	account_for(stored, w->file);
	return true;
}

static void finish(void)
{
	while (sweep.count)
		free(sweep.ledgers[--sweep.count].name);
	free(TAKE(sweep.ledgers, NULL));
	drop_strv(&sweep.directories);
	sweep.running = false;
	if (TAKE(sweep.again, false))
		sweep_soon();
}

static void sweep_next(UNUSED struct ledger_task *t, const struct err *failure)
{
	if (failure && failure->kind != ERR_NOT_FOUND)
		log_line(LOG_WARNING, "cannot free checkpoints: %s", failure->msg);
	for (; sweep.stage < STAGE_END && !host.draining; sweep.stage++, sweep.next = 0)
		while (sweep.next < sweep.count) {
			const struct stored *ledger = &sweep.ledgers[sweep.next++];
			if (!is_due(ledger))
				continue;
			AUTO(workspace) struct workspace *w = workspace_hold_stored(ledger->name);
			sweep.task = (struct ledger_task){ .work = sweep_work, .done = sweep_next };
			workspace_submit(w, &sweep.task);
			return;
		}
	finish();
}

static void sweep_on_surveyed(UNUSED uv_work_t *request, UNUSED int status)
{
	sweep.stage = STAGE_GONE;
	sweep.next = 0;
	sweep_next(NULL, NULL);
}

static void sweep_on_timer(UNUSED uv_timer_t *timer)
{
	struct err e;
	if (host.draining || !sessions_directories(&sweep.directories, &e)) {
		drop_strv(&sweep.directories);
		return;
	}
	sweep.running = true;
	uv_queue_work(uv_default_loop(), &sweep.survey, survey_off_loop, sweep_on_surveyed);
}

void sweep_soon(void)
{
	if (!sweep.timer.loop) {
		uv_timer_init(uv_default_loop(), &sweep.timer);
		uv_unref((uv_handle_t *)&sweep.timer);
	}
	sweep.again = sweep.running;
	if (!sweep.running && !uv_is_active((uv_handle_t *)&sweep.timer))
		uv_timer_start(&sweep.timer, sweep_on_timer, DELAY_MS, 0);
}
