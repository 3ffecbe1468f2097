/* Running the configured formatters over the files that a call has changed. */
#include "daemon/files/formatting.h"

#include "common/byte_stream.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/config/programs.h"
#include "daemon/files/commit.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/replace.h"
#include "daemon/process/launch.h"

#include <fcntl.h>
#include <sys/queue.h>

#define PLACEHOLDER "$FILE"
#define KEPT "the change is kept, unformatted"

enum { TIMEOUT_MS = 10 * 1000, COMPLAINT_KEPT = 1000, TOLD_MAX = 8 << 10 };

/* One formatter on one file. */
struct job {
	struct program program;
	struct file_change *file;
};

struct formatting {
	TAILQ_ENTRY(formatting) link;
	struct changes *set;
	struct job *jobs;
	size_t count, next;
	enum { CLAIM_WAITING, CLAIM_RESUMED, CLAIM_HELD } claim;
	formatting_cb *done;
	bool cancelled;
	struct strv broken; /* formatters that would fail for any file, and are not run again */

	/* Of the job that is under way. */
	const struct job *job;
	struct process *process;
	struct byte_stream *said;
	struct buf failure; /* empty if there was none */
};

/* In the order of their claims. */
static TAILQ_HEAD(, formatting) claims = TAILQ_HEAD_INITIALIZER(claims);

static struct formatting *formatting_new(struct changes *set)
{
	struct job *jobs = NULL;
	size_t count = 0;
	json_object *formatters = config_get(set->call->authority->config, "formatter");
	for (size_t i = 0; i < set->count; i++)
		JSON_MEMBERS (name, entry, formatters) {
			struct job job = { { name, entry }, set->files[i] };
			if (program_serves(&job.program, job.file->path->path))
				*PUSH(jobs, count) = job;
		}
	if (!count)
		return NULL;
	struct formatting *f = NEW(struct formatting);
	*f = (struct formatting){ .set = set, .jobs = jobs, .count = count };
	TAILQ_INSERT_TAIL(&claims, f, link);
	return f;
}

static bool overlap(const struct formatting *a, const struct formatting *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			if (str_eq(a->jobs[i].file->path->real, b->jobs[j].file->path->real))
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

/* A call that resumes is planned again and makes a new claim, so the search starts over. */
static void resume_waiting(void)
{
	for (struct formatting *f = TAILQ_FIRST(&claims); f;) {
		if (f->claim != CLAIM_WAITING || is_blocked(f)) {
			f = TAILQ_NEXT(f, link);
			continue;
		}
		f->claim = CLAIM_RESUMED;
		call_resume(f->set->call);
		f = TAILQ_FIRST(&claims);
	}
}

bool formatting_waits(struct changes *set)
{
	struct formatting *f = set->formatting = formatting_new(set);
	if (f && !is_blocked(f))
		f->claim = CLAIM_HELD;
	return f && f->claim == CLAIM_WAITING;
}

/* The formatter may have put another file in its place, so the path is authorized anew. */
static bool reload(const struct call *c, const char *path, struct file_change *now, struct err *e)
{
	AUTO(verdict) struct verdict v = { 0 };
	AUTO(fd) int fd = -1;
	if (!pinned_new(c->authority, path, PIN_WRITE, c->tool->permission, &v, &now->path, e))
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
	struct buf *out = &f->set->call->output;
	const char *title = pinned_title(f->job->file->path);
	buf_printf(out, "\nFormatter \"%s\" failed on ", f->job->program.name);
	text_add_visible(out, title, strlen(title), "");
	buf_printf(out, " (%s): %s", consequence, buf_str(&f->failure));
}

/* The model's next edit has to match the formatted text. */
static void adopt(struct formatting *f, struct file_change *now)
{
	struct file_change *file = f->job->file;
	struct buf *out = &f->set->call->output;
	const char *title = pinned_title(file->path);
	struct slice given = slice_of_buf(&file->after.content),
		     formatted = slice_of_buf(&now->before.content);
	if (slice_eq(given, formatted))
		return;
	buf_printf(out, "\nFormatter \"%s\" changed it further:\n", f->job->program.name);
	diff_unified(out, title, given, title, formatted, TOLD_MAX);
	change_set(file, TAKE(now->before.content, (struct buf){ 0 }));
}

static bool restore(struct formatting *f, struct file_change *now, struct err *e)
{
	const struct file_change *file = f->job->file;
	now->after = file->after;
	now->mode = file->st.st_mode & ACCESSPERMS;
	return !change_matters(now) ||
	       commit_changes(&now, 1, f->set->call->authority->invocation->umask, e);
}

static bool is_blank(const struct file_state *state)
{
	return !slice_trim(slice_of_buf(&state->content)).size;
}

/* Off the loop. Whatever went wrong, the call has done what it was asked. */
static bool settle(struct call *c, struct err *e)
{
	struct formatting *f = ((struct changes *)c->state)->formatting;
	struct file_change *file = f->job->file, now = { 0 };
	bool sound = reload(c, file->path->path, &now, e);
	if (sound && !f->failure.size &&
	    (!now.before.exists || (is_blank(&now.before) && !is_blank(&file->after))))
		buf_add_str(&f->failure, "it left nothing of the file");
	if (sound && !f->failure.size)
		adopt(f, &now);
	else if (sound && (sound = restore(f, &now, e)))
		tell_failure(f, KEPT);
	if (sound) {
		file->st = now.st;
	} else {
		buf_printf(&f->failure, "%s%s", f->failure.size ? "; " : "", e->msg);
		tell_failure(f, "`read` the file to see what it holds");
	}
	drop_buf(&now.before.content);
	pinned_free(now.path);
	return true;
}

static void run_next(struct call *c);

static void job_on_started(void *data, int take_fds[STREAM_COUNT])
{
	byte_stream_attach(((struct formatting *)data)->said, TAKE(take_fds[STREAM_OUT], -1), -1);
	for (size_t i = 0; i < STREAM_COUNT; i++)
		drop_fd(&take_fds[i]);
}

static void job_on_note(void *data, const char *note)
{
	buf_printf(&((struct formatting *)data)->set->call->output, "\n%s", note);
}

static void job_on_exit(void *data, const struct outcome *o)
{
	struct formatting *f = data;
	const struct program *p = &f->job->program;
	AUTO(mem) char *said = byte_stream_tail_text(f->said);
	byte_stream_close(TAKE(f->said, NULL));
	f->process = NULL;
	if (o->kind != OUTCOME_EXITED || o->code) {
		json_object *command = json_object_array_get_idx(json_at(p->entry, "command"), 0);
		launch_describe_end(json_object_get_string(command), o, &f->failure);
		buf_printf(&f->failure, "%s%s", *said ? "; its output ends: " : "", said);
	}
	if (o->kind != OUTCOME_EXITED && o->kind != OUTCOME_SIGNALED)
		strv_add(&f->broken, p->name);
	call_work(f->set->call, settle, run_next);
}

/* The path is absolute, so it cannot pass for an option. */
static void build_argv(const struct job *job, struct strv *argv)
{
	const char *path = job->file->path->path;
	bool named = false;
	JSON_EACH (item, json_at(job->program.entry, "command")) {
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

static bool start_job(struct formatting *f)
{
	static const struct process_ops ops = { job_on_started, job_on_note, job_on_exit };
	json_object *entry = f->job->program.entry;
	AUTO(strv) struct strv argv = { 0 };
	build_argv(f->job, &argv);
	struct launch launch = { .argv = &argv,
				 .stdio = STDIO_MERGED,
				 .timeout_ms = json_int(entry, "timeout", TIMEOUT_MS),
				 .unattended = true,
				 .environment = json_at(entry, "environment") };
	struct call *c = f->set->call;
	struct err e;
	drop_buf(&f->failure);
	if ((f->process = launch_start(c->authority, &c->verdict, &launch, &ops, f, &e))) {
		f->said = byte_stream_new_tail(COMPLAINT_KEPT);
		return true;
	}
	buf_add_str(&f->failure, e.msg);
	tell_failure(f, KEPT);
	strv_add(&f->broken, f->job->program.name);
	return false;
}

static void run_next(struct call *c)
{
	struct formatting *f = ((struct changes *)c->state)->formatting;
	while (!f->cancelled && f->next < f->count) {
		f->job = &f->jobs[f->next++];
		if (change_wrote_content(f->job->file) &&
		    !strv_has(&f->broken, f->job->program.name) && start_job(f))
			return;
	}
	f->done(c);
}

void formatting_run(struct formatting *f, formatting_cb *done)
{
	f->done = done;
	run_next(f->set->call);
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
	free(f->jobs);
	bool held = f->claim == CLAIM_HELD;
	free(f);
	if (held)
		resume_waiting();
}
