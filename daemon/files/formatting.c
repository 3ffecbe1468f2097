/* Running the configured formatters over the files that a call has changed. */
#include "daemon/files/formatting.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/config/programs.h"
#include "daemon/files/commit.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/replace.h"
#include "daemon/process/launch.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/queue.h>
#include <uv.h>

#define PLACEHOLDER "$FILE"
#define KEPT "the change is kept, unformatted"

enum { TIMEOUT_MS = 10 * 1000, COMPLAINT_KEPT = 1000, TOLD_MAX = 8 << 10 };

/* One formatter on one file. */
struct pass {
	struct program program;
	struct file_change *file;
};

struct formatting {
	TAILQ_ENTRY(formatting) link;
	struct change_set set;
	struct pass *passes;
	size_t count, next;
	enum { CLAIM_WAITING, CLAIM_TOLD, CLAIM_HELD } claim;
	formatting_cb *on_free, *done;
	void *data;
	bool cancelled;
	struct strv broken; /* formatters that would fail for any file, and are not run again */

	/* Of the pass that is under way. */
	const struct pass *pass;
	struct process *process;
	struct buf failure; /* empty if there was none */
	uv_work_t settling;
};

/* In the order of their claims. */
static TAILQ_HEAD(, formatting) claims = TAILQ_HEAD_INITIALIZER(claims);

static bool overlap(const struct formatting *a, const struct formatting *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			if (str_eq(a->passes[i].file->path->real, b->passes[j].file->path->real))
				return true;
	return false;
}

static bool is_blocked(const struct formatting *f)
{
	const struct formatting *other;
	TAILQ_FOREACH (other, &claims, link)
		if (other->claim == CLAIM_HELD && overlap(other, f))
			return true;
	return false;
}

struct formatting *formatting_claim(const struct change_set *set, formatting_cb *on_free,
				    void *data)
{
	AUTO(mem) struct formatting *f = NEW(struct formatting);
	*f = (struct formatting){ .set = *set, .on_free = on_free, .data = data };
	for (size_t i = 0; i < set->count; i++)
		JSON_MEMBERS (name, entry, config_get(set->authority->config, "formatter")) {
			struct pass pass = { { name, entry }, set->files[i] };
			if (program_serves(&pass.program, pass.file->path->path))
				*PUSH(f->passes, f->count) = pass;
		}
	if (!f->count)
		return NULL;
	f->claim = is_blocked(f) ? CLAIM_WAITING : CLAIM_HELD;
	TAILQ_INSERT_TAIL(&claims, f, link);
	return TAKE(f, NULL);
}

bool formatting_waits(const struct formatting *f)
{
	return f && f->claim != CLAIM_HELD;
}

/* The formatter may have put another file in its place, so the path is authorized anew. */
static bool reload(const struct change_set *set, const char *path, struct file_change *now,
		   struct err *e)
{
	AUTO(verdict) struct verdict v = { 0 };
	AUTO(fd) int fd = -1;
	if (!pinned_new(set->authority, path, PIN_WRITE, set->permission, &v, &now->path, e))
		return false;
	if (verdict_denies(&v) || !str_eq(now->path->path, path))
		return fail(e, ERR_CONFLICT, 0, "%s has become a symbolic link", path);
	if (!pinned_open(now->path, O_RDONLY, &fd, &now->st, e))
		return e->kind == ERR_NOT_FOUND;
	now->before.exists = true;
	return file_read_fd(fd, EDIT_SIZE_MAX, &now->before.content, e);
}

static void tell_failure(struct formatting *f, const char *consequence)
{
	struct buf *out = f->set.report;
	const char *title = pinned_title(f->pass->file->path);
	buf_printf(out, "\nFormatter \"%s\" failed on ", f->pass->program.name);
	text_add_visible(out, title, strlen(title), "");
	buf_printf(out, " (%s): %s", consequence, buf_str(&f->failure));
}

/* The model's next edit has to match the formatted text. */
static void adopt(struct formatting *f, struct file_change *now)
{
	struct file_change *file = f->pass->file;
	struct buf *out = f->set.report;
	const char *title = pinned_title(file->path);
	struct slice given = slice_of_buf(&file->after.content),
		     formatted = slice_of_buf(&now->before.content);
	if (slice_eq(given, formatted))
		return;
	buf_printf(out, "\nFormatter \"%s\" changed it further:\n", f->pass->program.name);
	diff_unified(out, title, given, title, formatted, TOLD_MAX);
	change_set(file, TAKE(now->before.content, (struct buf){ 0 }));
}

static bool restore(struct formatting *f, struct file_change *now, struct err *e)
{
	const struct file_change *file = f->pass->file;
	now->after = file->after;
	now->mode = file->st.st_mode & ACCESSPERMS;
	return !change_matters(now) ||
	       commit_changes(&now, 1, f->set.authority->invocation->umask, e);
}

static bool is_blank(const struct file_state *state)
{
	return !slice_trim(slice_of_buf(&state->content)).size;
}

/* Off the loop. Whatever went wrong, the call has done what it was asked. */
static void settle(uv_work_t *work)
{
	struct formatting *f = OWNER(work, struct formatting, settling);
	struct err e;
	struct file_change *file = f->pass->file, now = { 0 };
	bool sound = reload(&f->set, file->path->path, &now, &e);
	if (sound && !f->failure.size &&
	    (!now.before.exists || (is_blank(&now.before) && !is_blank(&file->after))))
		buf_add_str(&f->failure, "it left nothing of the file");
	if (sound && !f->failure.size)
		adopt(f, &now);
	else if (sound && (sound = restore(f, &now, &e)))
		tell_failure(f, KEPT);
	if (sound) {
		file->st = now.st;
	} else {
		buf_printf(&f->failure, "%s%s", f->failure.size ? "; " : "", e.msg);
		tell_failure(f, "`read` the file to see what it holds");
	}
	drop_buf(&now.before.content);
	pinned_free(now.path);
}

static void formatting_on_settled(uv_work_t *work, UNUSED int status)
{
	struct formatting *f = OWNER(work, struct formatting, settling);
	if (!formatting_run(f, f->done))
		f->done(f->data);
}

static void pass_on_note(void *data, const char *note)
{
	buf_printf(((struct formatting *)data)->set.report, "\n%s", note);
}

static void pass_on_exit(void *data, const struct outcome *o, const char *said)
{
	struct formatting *f = data;
	const struct program *p = &f->pass->program;
	f->process = NULL;
	if (o->kind != OUTCOME_EXITED || o->code) {
		json_object *command = json_object_array_get_idx(json_at(p->entry, "command"), 0);
		launch_describe_end(json_object_get_string(command), o, &f->failure);
		buf_printf(&f->failure, "%s%s", *said ? "; its output ends: " : "", said);
	}
	if (o->kind != OUTCOME_EXITED && o->kind != OUTCOME_SIGNALED)
		strv_add(&f->broken, p->name);
	uv_queue_work(uv_default_loop(), &f->settling, settle, formatting_on_settled);
}

/* The path is absolute, so it cannot pass for an option. */
static void build_argv(const struct pass *pass, struct strv *argv)
{
	const char *path = pass->file->path->path;
	bool named = false;
	JSON_EACH (item, json_at(pass->program.entry, "command")) {
		struct buf word = { 0 };
		const char *rest = json_object_get_string(item);
		for (const char *at; (at = strstr(rest, PLACEHOLDER));
		     rest = at + strlen(PLACEHOLDER)) {
			buf_printf(&word, "%.*s%s", (int)(at - rest), rest, path);
			named = true;
		}
		buf_add_str(&word, rest);
		strv_push(argv, buf_take(&word));
	}
	if (!named)
		strv_add(argv, path);
}

static bool start_pass(struct formatting *f)
{
	static const struct launch_ops ops = { .on_note = pass_on_note,
					       .on_exit = pass_on_exit,
					       .said_max = COMPLAINT_KEPT };
	json_object *entry = f->pass->program.entry;
	AUTO(strv) struct strv argv = { 0 };
	build_argv(f->pass, &argv);
	struct launch launch = { .argv = &argv,
				 .stdio = STDIO_MERGED,
				 .timeout_ms = json_int(entry, "timeout", TIMEOUT_MS),
				 .unattended = true,
				 .environment = json_at(entry, "environment") };
	struct err e;
	drop_buf(&f->failure);
	if ((f->process = launch_start(f->set.authority, f->set.verdict, &launch, &ops, f, &e)))
		return true;
	buf_add_str(&f->failure, e.msg);
	tell_failure(f, KEPT);
	strv_add(&f->broken, f->pass->program.name);
	return false;
}

bool formatting_run(struct formatting *f, formatting_cb *done)
{
	assert(f->claim == CLAIM_HELD);
	f->done = done;
	while (!f->cancelled && f->next < f->count) {
		f->pass = &f->passes[f->next++];
		if (change_wrote_content(f->pass->file) &&
		    !strv_has(&f->broken, f->pass->program.name) && start_pass(f))
			return true;
	}
	return false;
}

void formatting_cancel(struct formatting *f)
{
	f->cancelled = true;
	if (f->process)
		process_kill(f->process);
}

void formatting_free(struct formatting *f)
{
	if (!f)
		return;
	TAILQ_REMOVE(&claims, f, link);
	drop_strv(&f->broken);
	drop_buf(&f->failure);
	free(f->passes);
	free(f);
	TAILQ_FOREACH (f, &claims, link)
		if (f->claim == CLAIM_WAITING && !is_blocked(f)) {
			f->claim = CLAIM_TOLD;
			f->on_free(f->data);
		}
}
