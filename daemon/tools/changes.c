/* The one path by which tools change files: load, check, compose, commit, format, report. */
#include "daemon/tools/changes.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/edit/diff.h"
#include "daemon/edit/replace.h"
#include "daemon/tools/diagnostics.h"
#include "daemon/tools/formatting.h"
#include "daemon/tools/seen.h"

#include <fcntl.h>
#include <pthread.h>

enum {
	FILES_MAX = 400,
	LOADED_MAX = 4 * EDIT_SIZE_MAX,
	DIFF_MAX = 256 << 10,
	PREVIEW_MAX = 512 << 10, /* bytes of old files: a preview is made on the loop */
};

struct tracked {
	struct file_change change;
	enum seen seen;
	bool overwritten;
};

static struct tracked *tracked_of(struct file_change *f)
{
	return OWNER(f, struct tracked, change);
}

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
	if (!pinned_new(c->authority, spelled, kind == CHANGE_PUBLISH ? PIN_PUBLISH : PIN_WRITE,
			c->tool->permission, &c->verdict, &p, e)) {
		pinned_free(p);
		return false;
	}
	if (kind == CHANGE_DERIVED && seen_check(c->session.text, p->path, NULL) == SEEN_NEVER)
		pinned_judge_content(p, spelled, &c->verdict);
	for (size_t i = 0; i < set->count; i++) {
		*out = set->files[i];
		if (str_eq((*out)->path->path, p->path)) {
			(*out)->path->through_link |= p->through_link;
			pinned_free(p);
			return true;
		}
	}
	*out = *PUSH(set->files, set->count) = &NEW(struct tracked)->change;
	(*out)->path = p;
	strv_add(&c->effect.paths, p->path);
	(*out)->mode = kind == CHANGE_PUBLISH ? 0444 : 0666;
	set->publishes |= kind == CHANGE_PUBLISH;
	return true;
}

static void unload(struct file_change *f)
{
	drop_buf(&f->before.content);
	drop_buf(&f->after.content);
	f->before.exists = f->after.exists = tracked_of(f)->overwritten = false;
	f->moved_from = NULL;
	tracked_of(f)->seen = SEEN_NEVER;
}

/* What a person approved is a change to the file as it was then. */
static bool check_as_approved(const struct file_change *f, struct err *e)
{
	const struct stat *then = &f->path->st;
	return pinned_check_same(f->path, &f->st, e) &&
	       ((then->st_size == f->st.st_size && then->st_mtim.tv_sec == f->st.st_mtim.tv_sec &&
		 then->st_mtim.tv_nsec == f->st.st_mtim.tv_nsec) ||
		fail(e, ERR_CONFLICT, 0,
		     "%s changed while the call awaited approval; read it again", f->path->path));
}

static bool load(const struct call *c, struct file_change *f, struct err *e)
{
	AUTO(fd) int fd = -1;
	unload(f);
	if (!pinned_open(f->path, O_RDONLY, &fd, &f->st, e))
		return e->kind == ERR_NOT_FOUND && !f->path->problem;
	if (c->verdict.action == ACTION_ASK && !check_as_approved(f, e))
		return false;
	if (f->st.st_size > EDIT_SIZE_MAX)
		return fail(e, ERR_TOO_LARGE, 0,
			    "%s is over %d MiB, the most that file tools change; use `shell`",
			    f->path->path, EDIT_SIZE_MAX >> 20);
	if (!file_read_fd(fd, EDIT_SIZE_MAX, &f->before.content, e))
		return fail_in(e, "%s", f->path->path);
	f->before.exists = f->after.exists = true;
	buf_add(&f->after.content, f->before.content.data, f->before.content.size);
	struct version version = seen_version(&f->st, slice_of_buf(&f->before.content));
	tracked_of(f)->seen = seen_check(c->session.text, f->path->path, &version);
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
	size_t loaded = 0;
	for (size_t i = 0; i < set->count; i++) {
		struct file_change *f = set->files[i];
		if (!load(set->call, f, e) || !check_distinct(set, i, e))
			return false;
		if (tracked_of(f)->seen == SEEN_STALE)
			return fail(
				e, ERR_CONFLICT, 0,
				"%s has changed since this session last read it; `read` it again",
				f->path->path);
		if ((loaded += f->before.content.size) > LOADED_MAX)
			return fail(e, ERR_TOO_LARGE, 0, "one call changes at most %d MiB of files",
				    LOADED_MAX >> 20);
	}
	return set->ops->compose(set, report, e);
}

bool change_content(const struct file_change *f, struct slice *out, struct err *e)
{
	*out = slice_of_buf(&f->after.content);
	return f->after.exists || pinned_missing(f->path, e);
}

void change_set(struct file_change *f, struct buf take_content)
{
	drop_buf(&f->after.content);
	f->after = (struct file_state){ true, take_content };
}

static bool check_seen(struct file_change *f, struct err *e)
{
	return !slice_skip_bom(slice_of_buf(&f->before.content)).size || !f->after.exists ||
	       tracked_of(f)->seen == SEEN_CURRENT ||
	       fail(e, ERR_CONFLICT, 0,
		    "%s exists, and this session has not read it; `read` it before overwriting it",
		    f->path->path);
}

static void set_whole(struct file_change *f, struct buf take_content)
{
	change_set(f, take_content);
	tracked_of(f)->overwritten = !f->moved_from;
}

bool change_overwrite(struct file_change *f, struct slice content, struct err *e)
{
	struct buf copy = { 0 };
	if (!check_seen(f, e))
		return false;
	buf_add(&copy, content.data, content.size);
	set_whole(f, copy);
	return true;
}

bool change_rewrite(struct file_change *f, struct slice text, struct err *e)
{
	struct buf content;
	if (!check_seen(f, e))
		return false;
	if (!replace_whole(slice_of_buf(&f->after.content), text, &content, e))
		return fail_in(e, "%s", f->path->path);
	set_whole(f, content);
	return true;
}

bool change_remove(struct file_change *f, struct err *e)
{
	if (f->path->through_link)
		return fail(
			e, ERR_INVALID, 0,
			"that is a symbolic link to %s. Name the file itself, or use `shell` to "
			"move or remove the link",
			f->path->path);
	if (!f->after.exists)
		return pinned_missing(f->path, e);
	drop_buf(&f->after.content);
	f->after.exists = false;
	return true;
}

struct slice changes_argument(const struct changes *set, const char *name)
{
	json_object *value = json_at(set->call->input, name);
	return (struct slice){ json_object_get_string(value), json_object_get_string_len(value) };
}

const struct file_change *change_earlier_self(const struct file_change *f)
{
	return f->moved_from && !f->moved_from->after.exists ? f->moved_from : f;
}

bool change_wrote_content(const struct file_change *f)
{
	const struct file_state *old = &change_earlier_self(f)->before;
	return f->after.exists && !(old->exists && slice_eq(slice_of_buf(&old->content),
							    slice_of_buf(&f->after.content)));
}

static json_object *describe(const struct changes *set)
{
	AUTO(buf) struct buf diff = { 0 };
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *f = set->files[i], *from = change_earlier_self(f);
		bool moved = false;
		for (size_t j = 0; j < set->count; j++)
			moved |= j != i && change_earlier_self(set->files[j]) == f;
		if (!moved)
			diff_unified(&diff, from->before.exists ? pinned_title(from->path) : NULL,
				     slice_of_buf(&from->before.content),
				     f->after.exists ? pinned_title(f->path) : NULL,
				     slice_of_buf(&f->after.content), DIFF_MAX);
	}
	return json_new_text(buf_str(&diff), diff.size);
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
	if (prepared)
		set->preview = describe(set);
	for (size_t i = 0; i < set->count; i++)
		unload(set->files[i]);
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

/* An edit of a file that was never read does not make the rest of it known. */
static void remember(const struct call *c, struct file_change *f)
{
	const struct tracked *t = tracked_of(f);
	const struct tracked *origin =
		f->moved_from ? OWNER(f->moved_from, const struct tracked, change) : t;
	bool known = f->after.exists && (t->overwritten || origin->seen == SEEN_CURRENT);
	struct version version = seen_version(&f->st, slice_of_buf(&f->after.content));
	seen_mark(c->session.text, f->path->path, known ? &version : NULL);
}

static void set_details(struct call *c, const struct changes *set)
{
	json_set(c->details, "diff", describe(set));
	json_object *files = json_set(c->details, "files", json_object_new_array());
	for (size_t i = 0; i < set->count; i++) {
		const char *path = set->files[i]->path->path;
		if (file_change_matters(set->files[i]))
			json_push(files, json_new_text(path, strlen(path)));
	}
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
		remember(c, set->files[i]);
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
		remember(c, set->files[i]);
	set_details(c, set);
	return true;
}

static void diagnose(struct call *c)
{
	struct changes *set = c->state;
	formatting_free(TAKE(set->formatting, NULL));
	if (set->publishes || set->cancelled || !(set->diagnostics = diagnostics_start(set)))
		call_complete(c);
}

static void changes_on_formatted(struct call *c)
{
	call_work(c, take_formatted, diagnose);
}

static void changes_on_applied(struct call *c)
{
	struct changes *set = c->state;
	if (set->formatting)
		formatting_run(set->formatting, changes_on_formatted);
	else
		diagnose(c);
}

static void begin_apply(struct call *c)
{
	call_work(c, apply, changes_on_applied);
}

void changes_run(struct call *c)
{
	struct changes *set = c->state;
	if (!set->publishes && (set->formatting = formatting_new(set)))
		formatting_claim(set->formatting, begin_apply);
	else
		begin_apply(c);
}

/* A change that has begun is finished. Only what would follow it is cut short. */
void changes_cancel(struct call *c)
{
	struct changes *set = c->state;
	set->cancelled = true;
	if (set->diagnostics)
		call_complete(c);
	else if (set->formatting && formatting_cancel(set->formatting))
		call_fail(c, &(struct err){ .kind = ERR_CONFLICT,
					    .msg = "interrupted before it ran" });
}

void changes_release(struct call *c)
{
	struct changes *set = c->state;
	formatting_free(set->formatting);
	diagnostics_close(set->diagnostics);
	for (size_t i = 0; i < set->count; i++) {
		unload(set->files[i]);
		pinned_free(set->files[i]->path);
		free(tracked_of(set->files[i]));
	}
	if (set->ops->release)
		set->ops->release(set->data);
	drop_json(&set->preview);
	free(set->files);
	free(set);
}
