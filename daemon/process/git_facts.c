/* Asking the real Git about a repository, and remembering its answers. */
#include "daemon/process/git_facts.h"

#include "common/byte_stream.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/git_settings_files.h"
#include "daemon/process/launch.h"
#include "daemon/sandbox/policy.h"

#include <sys/param.h>

#define NOTHING "ZUNO_GIT_NOTHING"

enum { QUESTIONS_MAX = 64, DOUBTS_MAX = 8, ANSWER_MAX = 4 << 20, TIMEOUT_MS = 30 * 1000 };

struct question {
	char *directory;
	struct strv args;
	struct git_answer answer;
};

/* One run of Git, which outlives the facts if they are dropped meanwhile. */
struct inquiry {
	struct git_facts *facts;
	struct process *process;
	struct byte_stream *out, *errors;
	struct buf text;
	void (*done)(void *data);
	void *data;
};

struct git_facts {
	struct authority *authority;
	struct question *questions[QUESTIONS_MAX];
	size_t count;
	bool open; /* the last question has no answer yet */
	struct inquiry *inquiry;
	struct git_doubt doubts[DOUBTS_MAX + 1];
};

static void forget_doubts(struct git_facts *f)
{
	for (struct git_doubt *d = f->doubts; d->directory; d++) {
		free(TAKE(d->directory, NULL));
		free(TAKE(d->incoming, NULL));
	}
}

struct git_facts *git_facts_use(struct git_facts **f, struct authority *a)
{
	*f = *f ?: NEW(struct git_facts);
	AUTO(authority) struct authority *earlier = (*f)->authority;
	(*f)->authority = authority_ref(a);
	forget_doubts(*f);
	return *f;
}

void drop_git_facts(struct git_facts **facts)
{
	AUTO(mem) struct git_facts *f = TAKE(*facts, NULL);
	if (!f)
		return;
	if (f->inquiry) {
		f->inquiry->facts = NULL;
		process_kill(f->inquiry->process);
	}
	for (size_t i = 0; i < f->count; i++) {
		AUTO(mem) struct question *q = f->questions[i];
		free(q->directory);
		drop_strv(&q->args);
		drop_strv(&q->answer.items);
	}
	forget_doubts(f);
	drop_authority(&f->authority);
}

char *git_facts_place(const struct git_facts *f, const char *directory, const char *name)
{
	AUTO(mem) char *real = file_real_path(directory);
	AUTO(mem) char *path = path_clean(real, name);
	return policy_private_path(&f->authority->policy, path) ?: TAKE(path, NULL);
}

bool git_facts_repo(const struct git_facts *f, const char *directory, struct git_repo *out)
{
	AUTO(mem) char *place = git_facts_place(f, directory, ".");
	return git_repo_find(place, out);
}

static bool is_same(const struct question *q, const char *directory, const struct strv *args)
{
	bool same = q->args.count == args->count && str_eq(q->directory, directory);
	for (size_t i = 0; same && i < args->count; i++)
		same = str_eq(q->args.items[i], args->items[i]);
	return same;
}

const struct git_answer *git_facts_ask(struct git_facts *f, const char *directory,
				       const struct strv *args)
{
	static const struct git_answer none;
	for (size_t i = 0; i < f->count && !f->open; i++)
		if (is_same(f->questions[i], directory, args))
			return &f->questions[i]->answer;
	if (f->open || f->count == QUESTIONS_MAX)
		return &none;
	struct question *q = f->questions[f->count++] = NEW(struct question);
	q->directory = xstrdup(directory);
	strv_extend(&q->args, args->items);
	f->open = true;
	return &none;
}

static void inquiry_on_output(void *data, const char *bytes, size_t size)
{
	struct inquiry *i = data;
	buf_add(&i->text, bytes, MIN(size, ANSWER_MAX - i->text.size));
}

static void inquiry_on_note(UNUSED void *data, UNUSED const char *note)
{
}

static void inquiry_on_started(void *data, int take_fds[STREAM_COUNT])
{
	struct inquiry *i = data;
	i->out = byte_stream_read(TAKE(take_fds[STREAM_OUT], -1), inquiry_on_output, i);
	i->errors = byte_stream_read(TAKE(take_fds[STREAM_ERR], -1), NULL, NULL);
	for (size_t n = 0; n < STREAM_COUNT; n++)
		drop_fd(&take_fds[n]);
}

static void inquiry_on_exit(void *data, const struct outcome *o)
{
	AUTO(mem) struct inquiry *i = data;
	byte_stream_drain(i->out);
	byte_stream_close(i->out);
	byte_stream_close(i->errors);
	AUTO(buf) struct buf text = i->text;
	struct git_facts *f = i->facts;
	if (!f)
		return;
	struct question *q = f->questions[f->count - 1];
	q->answer.ok = o->kind == OUTCOME_EXITED && !o->code && text.size < ANSWER_MAX;
	char separator = strv_has(&q->args, "-z") ? 0 : '\n';
	const char *at = buf_str(&text), *limit = at + text.size;
	for (const char *end; (end = memchr(at, separator, limit - at)); at = end + 1)
		if (end > at)
			strv_push(&q->answer.items, xstrndup(at, end - at));
	f->open = false;
	f->inquiry = NULL;
	i->done(i->data);
}

/* Nothing has been approved yet, and there may be no sandbox, so Git must start no program that a
 * setting names. Without its filter, a file can only look changed when it is not. */
static void add_safeguards(const struct git_facts *f, const char *directory, struct strv *argv)
{
	static char *const settings[] = {
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null",
		"-c", "core.quotePath=false", "-c", "diff.autoRefreshIndex=true",
		"-c", "diff.relative=false",  "-c", "log.showSignature=false",
		NULL
	};
	strv_extend(argv, settings);
	AUTO(git_repo) struct git_repo repo = { 0 };
	bool found = git_facts_repo(f, directory, &repo);
	AUTO(git_layers)
	struct git_layers layers = git_layers_read(found ? &repo : NULL, f->authority->invocation,
						   &(size_t){ SIZE_MAX });
	for (size_t i = 0; i < layers.config.count; i++)
		if (str_after(layers.config.settings[i].key, "filter."))
			strv_push(argv, xformat("--config-env=%s=" NOTHING,
						layers.config.settings[i].key));
}

static struct process *start(const struct git_facts *f, const struct question *q, struct inquiry *i)
{
	static const struct process_ops ops = { inquiry_on_started, inquiry_on_note,
						inquiry_on_exit };
	AUTO(strv) struct strv argv = { 0 };
	strv_extend(&argv, (char *[]){ "git", "--no-optional-locks", "-C", q->directory, NULL });
	add_safeguards(f, q->directory, &argv);
	strv_extend(&argv, q->args.items);
	/* A partial clone would fetch what it lacks, with a program that its remote names. */
	const char *protocols = str_eq(q->args.items[0], "ls-remote") ? "file" : "none";
	AUTO(json)
	json_object *environment =
		json_strings("LC_ALL", "C", "GIT_ALLOW_PROTOCOL", protocols, NOTHING, "");
	struct launch launch = { .argv = &argv,
				 .timeout_ms = TIMEOUT_MS,
				 .unattended = true,
				 .read_only = true,
				 .environment = environment };
	struct err e;
	return launch_start(f->authority, &verdict_own_program, &launch, &ops, i, &e);
}

bool git_facts_inquire(struct git_facts *f, void (*done)(void *data), void *data)
{
	if (!f || !f->open)
		return false;
	AUTO(mem) struct inquiry *i = NEW(struct inquiry);
	*i = (struct inquiry){ .facts = f, .done = done, .data = data };
	/* If Git cannot be started, the judgement that had no answer stands. */
	if (!(i->process = start(f, f->questions[f->count - 1], i)))
		return false;
	f->inquiry = TAKE(i, NULL);
	return true;
}

static bool exists(const char *path)
{
	return lstat(path, &(struct stat){ 0 }) == 0;
}

static const char *obstacle_within(const struct authority *a, const char *directory)
{
	const struct strv *const closed[] = { &a->policy.confinement.protected,
					      &a->policy.confinement.hidden };
	for (size_t i = 0; i < COUNT(closed); i++)
		STRV_EACH (path, closed[i])
			if (path_within(path, directory) && exists(path) &&
			    policy_access(&a->policy, path).kind != PATH_WRITABLE)
				return "holds files that the sandbox protects or hides";
	return NULL;
}

const char *git_facts_obstacle(const struct git_facts *f, const char *worktree, const char *name)
{
	const struct authority *a = f->authority;
	AUTO(mem) char *path = path_clean(worktree, name);
	struct path_access allowed = policy_access(&a->policy, path);
	if (allowed.kind == PATH_WRITABLE)
		return str_ends(name, "/") ? obstacle_within(a, path) : NULL;
	if (allowed.kind == PATH_OUTSIDE && policy_covers(&a->policy.confinement.caches, path))
		return NULL;
	if (allowed.kind != PATH_READ_ONLY || policy_covers(&a->policy.git.sources, path))
		return allowed.why;
	/* No mount protects what does not exist yet, so Git can make it. */
	while (!exists(path))
		free(TAKE(path, path_parent(path)));
	return policy_access(&a->policy, path).kind == PATH_WRITABLE ? NULL : allowed.why;
}

void git_facts_doubt(struct git_facts *f, const char *directory, const char *incoming)
{
	struct git_doubt *d = f->doubts;
	while (d->directory && !(str_eq(d->directory, directory) && str_eq(d->incoming, incoming)))
		d++;
	if (!d->directory && d < f->doubts + DOUBTS_MAX)
		*d = (struct git_doubt){ xstrdup(directory), xstrdup(incoming), false };
}

void git_facts_expect_edits(struct git_facts *f)
{
	for (size_t i = 0; f && f->doubts[i].directory; i++)
		f->doubts[i].edits = true;
}

const struct git_doubt *git_facts_doubts(const struct git_facts *f)
{
	return f->doubts;
}
