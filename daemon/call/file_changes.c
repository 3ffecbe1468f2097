/* The one path by which tools change files: load, check, compose, commit, format, report. */
#include "daemon/call/file_changes.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/call/masked_changes.h"
#include "daemon/files/commit.h"
#include "daemon/files/formatting.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/replace.h"
#include "daemon/lsp/diagnostics.h"

#include <pthread.h>

enum {
	FILES_MAX = 400,
	LOADED_MAX = 4 * EDIT_SIZE_MAX,
	DIFF_MAX = 256 << 10,
	PREVIEW_MAX = 512 << 10, /* bytes of old files: a preview is made on the loop */
};

struct changes *changes_begin(struct call *c, const struct changes_ops *ops, void *data)
{
	struct changes *set = c->state = NEW(struct changes);
	*set = (struct changes){ .call = c, .ops = ops, .data = data };
	return set;
}

bool changes_add(struct changes *set, const char *spelled, enum change_kind kind,
		 struct file_change **out, struct err *e)
{
	struct call *c = set->call;
	struct pinned *p;
	if (set->count == FILES_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "one call changes at most %d files", FILES_MAX);
	if (!call_pin(c, spelled, kind == CHANGE_PUBLISH ? PIN_PUBLISH : PIN_WRITE, &p, e))
		return false;
	if (kind == CHANGE_DERIVED && seen_check(c->session.text, p->path, NULL) == SEEN_NEVER)
		pinned_judge_content(p, spelled, &c->verdict);
	for (size_t i = 0; i < set->count; i++) {
		*out = set->files[i];
		if (str_eq((*out)->path->path, p->path)) {
			(*out)->path->through_link |= p->through_link;
			return true;
		}
	}
	*out = *PUSH(set->files, set->count) = NEW(struct file_change);
	(*out)->path = p;
	strv_add(&c->effect.paths, p->path);
	(*out)->mode = kind == CHANGE_PUBLISH ? 0444 : 0666;
	set->publishes |= kind == CHANGE_PUBLISH;
	return true;
}

static bool check_distinct(const struct changes *set, size_t index, struct err *e)
{
	const struct file_change *f = set->files[index];
	for (size_t i = 0; f->before.exists && i < index; i++) {
		const struct file_change *other = set->files[i];
		if (other->before.exists && file_is_same(&other->st, &f->st))
			return fail(e, ERR_INVALID, 0,
				    "%s and %s are one file; name it only one way",
				    other->path->path, f->path->path);
	}
	return true;
}

static bool prepare(struct changes *set, struct buf *report, struct err *e)
{
	const struct call *c = set->call;
	size_t loaded = 0;
	for (size_t i = 0; i < set->count; i++) {
		struct file_change *f = set->files[i];
		if (!change_load(f, c->session.text, c->verdict.action == ACTION_ASK, e) ||
		    !check_distinct(set, i, e))
			return false;
		if (f->seen == SEEN_STALE)
			return fail(
				e, ERR_CONFLICT, 0,
				"%s has changed since this session last read it; `read` it again",
				f->path->path);
		if ((loaded += f->before.content.size) > LOADED_MAX)
			return fail(e, ERR_TOO_LARGE, 0, "one call changes at most %d MiB of files",
				    LOADED_MAX >> 20);
	}
	return masked_changes_compose(set, report, e);
}

struct slice changes_argument(const struct changes *set, const char *name)
{
	json_object *value = json_at(set->call->input, name);
	return (struct slice){ json_object_get_string(value), json_object_get_string_len(value) };
}

static void add_diff(const struct changes *set, struct buf *diff)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *f = set->files[i], *from = change_earlier_self(f);
		bool moved = false;
		for (size_t j = 0; j < set->count; j++)
			moved |= j != i && change_earlier_self(set->files[j]) == f;
		if (!moved)
			diff_unified(diff, from->before.exists ? pinned_title(from->path) : NULL,
				     slice_of_buf(&from->before.content),
				     f->after.exists ? pinned_title(f->path) : NULL,
				     slice_of_buf(&f->after.content), DIFF_MAX);
	}
}

/* The old files bound the work: against little text, even a long input is quick to compare. */
static bool is_small(const struct changes *set)
{
	size_t size = 0;
	for (size_t i = 0; i < set->count; i++)
		size += set->files[i]->path->st.st_size;
	return size <= PREVIEW_MAX;
}

/* Whether the caller may learn, before anyone has answered, what the files hold. */
static bool may_tell(const struct changes *set)
{
	const struct call *c = set->call;
	AUTO(verdict) struct verdict reading = { 0 };
	for (size_t i = 0; i < set->count; i++) {
		const char *path = set->files[i]->path->path;
		gate_judge_path(&c->authority->gate, "read", path, path, false, false, &reading);
	}
	return reading.action == ACTION_ALLOW;
}

bool changes_planned(struct changes *set, struct err *e)
{
	struct call *c = set->call;
	const char *first = pinned_title(set->files[0]->path);
	c->title = set->count == 1 ? xstrdup(first)
				   : xformat("%s and %zu more", first, set->count - 1);
	if (c->verdict.action != ACTION_ASK || !is_small(set))
		return true;
	AUTO(buf) struct buf report = { 0 };
	bool prepared = prepare(set, &report, e);
	if (prepared) {
		AUTO(buf) struct buf diff = { 0 };
		add_diff(set, &diff);
		set->preview = json_new_text(buf_str(&diff), diff.size);
	}
	for (size_t i = 0; i < set->count; i++)
		change_unload(set->files[i]);
	return prepared || !may_tell(set);
}

json_object *changes_preview(struct call *c)
{
	struct changes *set = c->state;
	if (!set->preview)
		return NULL;
	json_object *preview = json_object_new_object();
	json_set(preview, "diff", TAKE(set->preview, NULL));
	return preview;
}

static void set_details(struct call *c, const struct changes *set)
{
	struct call_details *d = &c->details;
	d->has_diff = true;
	drop_buf(&d->diff);
	drop_strv(&d->files);
	add_diff(set, &d->diff);
	for (size_t i = 0; i < set->count; i++)
		if (change_matters(set->files[i]))
			strv_add(&d->files, set->files[i]->path->path);
}

/* Off the loop. Calls take turns, or two edits of one file could each undo the other. */
static bool apply(struct call *c, struct err *e)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct changes *set = c->state;
	AUTO(buf) struct buf report = { 0 };
	pthread_mutex_lock(&turn);
	bool done = prepare(set, &report, e) &&
		    commit_changes(set->files, set->count, c->authority->invocation->umask, e);
	for (size_t i = 0; done && i < set->count; i++)
		change_remember(set->files[i], c->session.text);
	pthread_mutex_unlock(&turn);
	if (!done)
		return false;

	c->output = TAKE(report, (struct buf){ 0 });
	set_details(c, set);
	return true;
}

/* Off the loop. What a formatter did is part of the call's change, and no reason to read again. */
static bool take_formatted(struct call *c, UNUSED struct err *e)
{
	struct changes *set = c->state;
	for (size_t i = 0; i < set->count; i++)
		change_remember(set->files[i], c->session.text);
	set_details(c, set);
	return true;
}

static struct change_set set_of(struct call *c)
{
	const struct changes *set = c->state;
	return (struct change_set){ .authority = c->authority,
				    .verdict = &c->verdict,
				    .permission = c->tool->permission,
				    .files = set->files,
				    .count = set->count,
				    .report = &c->output };
}

static void changes_on_diagnosed(void *data)
{
	call_complete(data);
}

static void diagnose(struct call *c)
{
	struct changes *set = c->state;
	struct change_set changed = set_of(c);
	formatting_free(TAKE(set->formatting, NULL));
	if (set->publishes || c->cancelled ||
	    !(set->diagnostics = diagnostics_start(&changed, changes_on_diagnosed, c)))
		call_complete(c);
}

static void changes_on_formatted(void *data)
{
	call_work(data, take_formatted, diagnose);
}

static void changes_on_applied(struct call *c)
{
	struct changes *set = c->state;
	if (!set->formatting || !formatting_run(set->formatting, changes_on_formatted))
		diagnose(c);
}

static void changes_on_free(void *data)
{
	call_resume(data);
}

bool changes_waits(struct call *c)
{
	struct changes *set = c->state;
	struct change_set changed = set_of(c);
	if (!set->publishes)
		set->formatting = formatting_claim(&changed, changes_on_free, c);
	return formatting_waits(set->formatting);
}

void changes_run(struct call *c)
{
	call_work(c, apply, changes_on_applied);
}

/* A change that has begun is finished. Only what would follow it is cut short. */
void changes_cancel(struct call *c)
{
	struct changes *set = c->state;
	if (set->diagnostics)
		call_complete(c);
	else if (set->formatting)
		formatting_cancel(set->formatting);
}

void changes_release(void *state)
{
	struct changes *set = state;
	formatting_free(set->formatting);
	diagnostics_close(set->diagnostics);
	for (size_t i = 0; i < set->count; i++) {
		change_unload(set->files[i]);
		free(set->files[i]);
	}
	if (set->ops->release)
		set->ops->release(set->data);
	drop_json(&set->preview);
	free(set->files);
	free(set);
}
