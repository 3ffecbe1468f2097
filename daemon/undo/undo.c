/* Undoing and redoing a session's turns, and forgetting them. */
#include "daemon/undo/undo.h"

#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/undo/queue.h"
#include "daemon/undo/restore.h"

#include <sys/stat.h>

#define BESIDE_NOTE "Left as they are, with the earlier version beside them as NAME" BESIDE_SUFFIX

struct step {
	struct job job;
	struct id session;
	struct authority *authority;
	bool redo;
	json_object *result;
	struct buf note;
	undo_cb *done;
	void *data;
};

/* The paths that had one result. */
struct group {
	struct strv paths, tellable; /* the second are those that the model may hear of */
	int problem;
};

static void sort_results(const struct change_list *changes, const struct restoration *results,
			 struct group *groups)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct change *c = &changes->items[i];
		struct group *g = &groups[results[i].result];
		/* A directory that came or went with its files needs no mention. */
		bool implied =
			results[i].result == RESTORE_DONE && !c->old.content &&
			!c->new.content &&i + 1 < changes->count &&path_within(c[1].path, c->path);
		if (implied)
			continue;
		strv_add(&g->paths, c->path);
		if (!c->secret)
			strv_add(&g->tellable, c->path);
		if (g->problem != ENOSPC && g->problem != EDQUOT)
			g->problem = results[i].problem;
	}
}

static json_object *add_names(json_object *array, const struct group *g)
{
	STRV_EACH (path, &g->paths)
		json_push(array, json_new_text(path, strlen(path)));
	return array;
}

static void add_sentence(json_object *sentences, const char *lead, const struct group *g)
{
	AUTO(buf) struct buf text = { 0 };
	if (!g->paths.count)
		return;
	buf_add_str(&text, lead);
	gaps_add_paths(&text, &g->paths, g->paths.count);
	json_push(sentences, json_new_text(text.data, text.size));
}

static void tell_of(struct buf *note, const char *lead, const struct group *g)
{
	if (!g->tellable.count)
		return;
	buf_printf(note, "\n%s", lead);
	gaps_add_paths(note, &g->tellable, g->paths.count);
}

static void report(struct step *s, int64_t turn, const struct group *groups)
{
	s->result = json_object_new_object();
	json_set(s->result, "restored", add_names(json_object_new_array(), &groups[RESTORE_DONE]));
	json_set(s->result, "conflicts",
		 add_names(json_object_new_array(), &groups[RESTORE_CONFLICT]));
	json_object *sentences = json_set(s->result, "notCaptured", json_object_new_array());
	AUTO(mem)
	char *failed = xformat("Files that could not be written (%s) were left as they are",
			       strerror(groups[RESTORE_FAILED].problem));
	add_sentence(sentences, failed, &groups[RESTORE_FAILED]);
	add_sentence(sentences, "Protected paths were left as they are",
		     &groups[RESTORE_FORBIDDEN]);
	add_sentence(sentences, BESIDE_NOTE, &groups[RESTORE_BESIDE]);
	gaps_describe(s->job.workspace->ledger, turn, sentences);

	buf_add_str(
		&s->note,
		s->redo ? "The user ran redo: the file changes of the turn that was last undone "
			  "are back."
			: "The user ran undo: the file changes of your latest turn that still had "
			  "any were reverted. Do not make them again unless asked.");
	buf_add_str(&s->note, " Read a file again before you rely on it.");
	tell_of(&s->note, s->redo ? "Changed again" : "Reverted", &groups[RESTORE_DONE]);
	tell_of(&s->note, "Edited since, and so left alone", &groups[RESTORE_CONFLICT]);
	tell_of(&s->note, BESIDE_NOTE, &groups[RESTORE_BESIDE]);
	tell_of(&s->note, "Protected, and so left alone", &groups[RESTORE_FORBIDDEN]);
	tell_of(&s->note, "Could not be written", &groups[RESTORE_FAILED]);
}

static bool nothing_to_do(const struct step *s, struct err *e)
{
	return fail(
		e, ERR_CONFLICT, 0,
		s->redo ? "nothing to redo: no turn of this session is undone"
			: "nothing to undo: no turn of this session has changes left to revert. Commands "
			  "that you ran yourself are not recorded");
}

static bool take_step(struct step *s, struct ledger *l, struct err *e)
{
	int64_t turn = ledger_next_turn(l, s->session.text, s->redo);
	if (!turn)
		return nothing_to_do(s, e);
	AUTO(change_list) struct change_list changes = ledger_changes(l, turn);
	for (size_t i = 0; s->redo && i < changes.count; i++) {
		struct change *c = &changes.items[i];
		c->old = TAKE(c->new, c->old);
	}
	AUTO(mem) struct restoration *results = xalloc((changes.count + 1) * sizeof(*results));
	if (ledger_failed(l) || !restore_changes(l, s->authority, &changes, results, e))
		return false;
	struct group groups[RESTORE_FAILED + 1] = { 0 };
	sort_results(&changes, results, groups);
	report(s, turn, groups);
	/* After a full disk the same step can be taken again, and does what is left. */
	int problem = groups[RESTORE_FAILED].problem;
	if (problem != ENOSPC && problem != EDQUOT)
		ledger_set_undone(l, turn, !s->redo);
	for (size_t i = 0; i < COUNT(groups); i++) {
		drop_strv(&groups[i].paths);
		drop_strv(&groups[i].tellable);
	}
	return true;
}

static bool step_work(struct job *j, struct err *e)
{
	struct ledger *l = j->workspace->ledger;
	ledger_begin(l);
	bool taken = take_step(OWNER(j, struct step, job), l, e);
	return ledger_commit(l, e) && taken;
}

static void step_on_done(struct job *j, const struct err *failure)
{
	AUTO(mem) struct step *s = OWNER(j, struct step, job);
	struct err nothing;
	if (failure && failure->kind == ERR_NOT_FOUND && !nothing_to_do(s, &nothing))
		failure = &nothing;
	if (failure)
		drop_json(&s->result);
	s->done(s->data, s->result, s->note.data, failure);
	drop_buf(&s->note);
	drop_authority(&s->authority);
}

void undo_start(const char *session, struct authority *a, bool redo, undo_cb *done, void *data)
{
	AUTO(workspace) struct workspace *w = workspace_hold(a->invocation->directory);
	struct step *s = NEW(struct step);
	*s = (struct step){ .job = { .work = step_work, .done = step_on_done },
			    .session = id_from(session),
			    .authority = authority_ref(a),
			    .redo = redo,
			    .done = done,
			    .data = data };
	workspace_submit(w, &s->job);
}

/* Goes through the ledgers one by one. */
struct forgetting {
	struct job job;
	const struct strv *sessions;
	struct strv ledgers;
	size_t visited;
	bool in_use;
	void (*done)(void *data);
	void *data;
};

static void forget_prepare(struct job *j)
{
	OWNER(j, struct forgetting, job)->in_use = j->workspace->turns;
}

static bool forget_work(struct job *j, struct err *e)
{
	struct forgetting *f = OWNER(j, struct forgetting, job);
	struct ledger *l = j->workspace->ledger;
	ledger_begin(l);
	STRV_EACH (session, f->sessions)
		ledger_forget(l, session);
	if (f->in_use || ledger_has_turns(l) || ledger_failed(l))
		return ledger_commit(l, e);
	ledger_destroy(TAKE(j->workspace->ledger, NULL));
	return true;
}

static void forget_next(struct job *j, const struct err *failure)
{
	struct forgetting *f = OWNER(j, struct forgetting, job);
	if (failure)
		log_line(LOG_WARNING, "cannot remove checkpoints: %s", failure->msg);
	if (f->visited < f->ledgers.count) {
		AUTO(workspace)
		struct workspace *w = workspace_hold_stored(f->ledgers.items[f->visited++]);
		workspace_submit(w, j);
		return;
	}
	f->done(f->data);
	drop_strv(&f->ledgers);
	free(f);
}

void undo_forget(const struct strv *sessions, void (*done)(void *data), void *data)
{
	struct forgetting *f = NEW(struct forgetting);
	*f = (struct forgetting){ .job = { false, forget_prepare, forget_work, forget_next },
				  .sessions = sessions,
				  .done = done,
				  .data = data };
	if (sessions->count)
		workspaces_stored(&f->ledgers);
	forget_next(&f->job, NULL);
}
