/* Running Git for the question that a judgement left open. */
#include "daemon/process/git_inquiry.h"

#include "common/mem.h"
#include "daemon/config/git_settings_files.h"
#include "daemon/process/launch.h"

#include <assert.h>
#include <sys/param.h>

#define NOTHING "ZUNO_GIT_NOTHING"

enum { ANSWER_MAX = 4 << 20, TIMEOUT_MS = 30 * 1000 };

/* One run of Git, which outlives the facts if they are dropped meanwhile. */
struct inquiry {
	struct owned_facts *owner;
	struct process *process;
	struct buf text;
	void (*done)(void *data);
	void *data;
};

/* The facts, with what it takes to answer their questions. */
struct owned_facts {
	struct git_facts facts;
	struct authority *authority;
	struct inquiry *inquiry; /* NULL unless Git is running */
};

struct git_facts *git_facts_use(struct git_facts **f, struct authority *a)
{
	struct owned_facts *o = *f ? OWNER(*f, struct owned_facts, facts) : NEW(struct owned_facts);
	AUTO(authority) struct authority *earlier = o->authority;
	o->authority = authority_ref(a);
	git_facts_begin_judgement(&o->facts, &a->policy);
	return *f = &o->facts;
}

void drop_git_facts(struct git_facts **f)
{
	if (!*f)
		return;
	AUTO(mem) struct owned_facts *o = OWNER(TAKE(*f, NULL), struct owned_facts, facts);
	if (o->inquiry) {
		o->inquiry->owner = NULL;
		process_kill(o->inquiry->process);
	}
	git_facts_clear(&o->facts);
	drop_authority(&o->authority);
}

static void inquiry_on_output(void *data, const char *bytes, size_t size)
{
	struct inquiry *i = data;
	buf_add(&i->text, bytes, MIN(size, ANSWER_MAX - i->text.size));
}

static void inquiry_on_exit(void *data, const struct outcome *o, UNUSED const char *said)
{
	AUTO(mem) struct inquiry *i = data;
	AUTO(buf) struct buf text = i->text;
	if (!i->owner)
		return;
	i->owner->inquiry = NULL;
	struct git_question *q = TAKE(i->owner->facts.open, NULL);
	q->answer.ok = o->kind == OUTCOME_EXITED && !o->code && text.size < ANSWER_MAX;
	char separator = strv_has(&q->args, "-z") ? 0 : '\n';
	const char *at = buf_str(&text), *limit = at + text.size;
	for (const char *end; (end = memchr(at, separator, limit - at)); at = end + 1)
		if (end > at)
			strv_push(&q->answer.items, xstrndup(at, end - at));
	i->done(i->data);
}

/* Nothing has been approved yet, and there may be no sandbox, so Git must start no program that a
 * setting names. Without its filter, a file can only look changed when it is not. */
static void add_safeguards(const struct owned_facts *o, const char *directory, struct strv *argv)
{
	static char *const settings[] = {
		"-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null",
		"-c", "core.quotePath=false", "-c", "diff.autoRefreshIndex=true",
		"-c", "diff.relative=false",  "-c", "log.showSignature=false",
		NULL
	};
	strv_extend(argv, settings);
	AUTO(git_repo) struct git_repo repo = { 0 };
	bool found = git_facts_repo(&o->facts, directory, &repo);
	AUTO(git_layers)
	struct git_layers layers = git_layers_read(found ? &repo : NULL, o->authority->invocation,
						   &(size_t){ SIZE_MAX });
	for (size_t i = 0; i < layers.config.count; i++)
		if (str_after(layers.config.settings[i].key, "filter."))
			strv_push(argv, xformat("--config-env=%s=" NOTHING,
						layers.config.settings[i].key));
}

static struct process *start(const struct owned_facts *o, const struct git_question *q,
			     struct inquiry *i)
{
	static const struct launch_ops ops = { .on_output = inquiry_on_output,
					       .on_exit = inquiry_on_exit };
	AUTO(strv) struct strv argv = { 0 };
	strv_extend(&argv, (char *[]){ "git", "--no-optional-locks", "-C", q->directory, NULL });
	add_safeguards(o, q->directory, &argv);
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
	return launch_start(o->authority, &verdict_own_program, &launch, &ops, i, &e);
}

bool git_facts_inquire(struct git_facts *f, void (*done)(void *data), void *data)
{
	if (!f || !f->open)
		return false;
	struct owned_facts *o = OWNER(f, struct owned_facts, facts);
	assert(!o->inquiry);
	AUTO(mem) struct inquiry *i = NEW(struct inquiry);
	*i = (struct inquiry){ .owner = o, .done = done, .data = data };
	/* If Git cannot be started, the judgement that had no answer stands. */
	if (!(i->process = start(o, f->open, i)))
		return false;
	o->inquiry = TAKE(i, NULL);
	return true;
}
