/* Telling the user and the model what a restoration did, or would do. */
#include "daemon/undo/report.h"

#include "common/mem.h"
#include "common/path.h"

#define BESIDE "Left as they are, with the earlier version beside them as NAME" BESIDE_SUFFIX

static const struct wording {
	const char *reason;   /* for one file */
	const char *sentence; /* leads the list in `notCaptured`, if they belong there */
	const char *note;     /* leads the model's list */
} wordings[RESTORE_RESULTS] = {
	[RESTORE_BESIDE] = { "no copy of it can be kept; the earlier version is beside it", BESIDE,
			     BESIDE },
	[RESTORE_CONFLICT] = { "changed since", NULL, "Edited since, and so left alone" },
	[RESTORE_FORBIDDEN] = { "protected", "Protected paths were left as they are",
				"Protected, and so left alone" },
	[RESTORE_LEFT_OUT] = { "left out", NULL, "The user chose to keep as they are" },
	[RESTORE_IN_USE] = { "open for writing in a running program",
			     "Files that a running program has open for writing were left as they are",
			     "In use by a running program, and so left alone" },
	[RESTORE_NO_COPY] = { "no copy of it can be kept",
			      "Files of which no copy can be kept were not deleted",
			      "Left alone, as no copy can be kept" },
	[RESTORE_DAMAGED] = { "its checkpoint is damaged",
			      "Files whose checkpoint is damaged were left as they are",
			      "Could not be brought back" },
	[RESTORE_FAILED] = { NULL, NULL, "Could not be written" },
};

static const struct {
	const char *lead, *done;
} occasions[] = {
	[STEP_UNDO] = { "The user ran undo: the file changes of your latest turn that still had any "
			"were reverted. Do not make them again unless asked.",
			"Reverted" },
	[STEP_REDO] = { "The user ran redo: the file changes of the turn that was last undone are "
			"back.",
			"Changed again" },
	[STEP_RESTORE] = { "The user restored files from a checkpoint.", "Restored" },
};

/* A directory that came or went with its files needs no mention. */
static bool is_worth_telling(const struct restore_plan *plan, size_t i)
{
	const struct change *c = &plan->changes.items[i];
	enum restore_result result = plan->results[i].result;
	bool implied = result == RESTORE_DONE && !state_is_file(&c->old) &&
		       !state_is_file(&c->new) && i + 1 < plan->changes.count &&
		       path_within(c[1].path, c->path);
	return result != RESTORE_NEEDLESS && !implied;
}

/* Appends the lead and the paths that had one result, unless there is none to name. */
static void add_list(struct buf *out, const char *lead, const struct restore_plan *plan,
		     enum restore_result result, bool with_secrets)
{
	AUTO(strv) struct strv named = { 0 };
	size_t total = 0;
	for (size_t i = 0; i < plan->changes.count; i++) {
		if (plan->results[i].result != result || !is_worth_telling(plan, i))
			continue;
		total++;
		if (with_secrets || !plan->changes.items[i].secret)
			strv_add(&named, plan->changes.items[i].path);
	}
	if (!named.count)
		return;
	buf_end_line(out);
	buf_add_str(out, lead);
	gaps_add_paths(out, &named, total);
}

static void add_sentence(json_object *sentences, const char *lead, const struct restore_plan *plan,
			 enum restore_result result)
{
	AUTO(buf) struct buf text = { 0 };
	add_list(&text, lead, plan, result, true);
	if (text.size)
		json_push(sentences, json_new_text(text.data, text.size));
}

static void add_file(json_object *result, const struct change *c, struct restoration r)
{
	json_object *file = json_push(json_at(result, "files"), json_object_new_object());
	json_object *path = json_set(file, "path", json_new_text(c->path, strlen(c->path)));
	bool done = r.result == RESTORE_DONE;
	json_set_str(file, "action", !done ? "leave" : c->old.mode ? "restore" : "delete");
	if (!done)
		json_set_str(file, "reason", wordings[r.result].reason ?: strerror(r.problem));
	json_set_bool(file, "byTool", c->by_tool);
	if (done)
		json_push(json_at(result, "restored"), json_object_get(path));
	if (done && !c->old.mode)
		json_push(json_at(result, "deleted"), json_object_get(path));
	if (r.result == RESTORE_CONFLICT)
		json_push(json_at(result, "conflicts"), json_object_get(path));
}

json_object *report_result(const struct restore_plan *plan)
{
	static const char *const lists[] = { "files", "restored", "deleted", "conflicts" };
	json_object *result = json_object_new_object();
	for (size_t i = 0; i < COUNT(lists); i++)
		json_set(result, lists[i], json_object_new_array());
	int problem = 0;
	for (size_t i = 0; i < plan->changes.count; i++) {
		if (is_worth_telling(plan, i))
			add_file(result, &plan->changes.items[i], plan->results[i]);
		if (plan->results[i].result == RESTORE_FAILED)
			problem = problem ?: plan->results[i].problem;
	}
	json_object *sentences = json_set(result, "notCaptured", json_object_new_array());
	AUTO(mem)
	char *failed = xformat("Files that could not be written (%s) were left as they are",
			       strerror(problem));
	add_sentence(sentences, failed, plan, RESTORE_FAILED);
	for (enum restore_result r = 0; r < RESTORE_RESULTS; r++)
		if (wordings[r].sentence)
			add_sentence(sentences, wordings[r].sentence, plan, r);
	return result;
}

void report_note(const struct restore_plan *plan, enum step_kind kind, struct buf *note)
{
	buf_printf(note, "%s Read a file again before you rely on it.", occasions[kind].lead);
	add_list(note, occasions[kind].done, plan, RESTORE_DONE, false);
	for (enum restore_result r = RESTORE_BESIDE; r < RESTORE_RESULTS; r++)
		add_list(note, wordings[r].note, plan, r, false);
}
