/* The call path of `grep` and `glob`, which runs ripgrep. */
#include "daemon/call/search.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/call/masking.h"
#include "daemon/files/grep_hits.h"
#include "daemon/process/launch.h"

enum { SEARCH_TIMEOUT_MS = 120 * 1000, COMPLAINT_MAX = 1024 };

struct search {
	struct call *call;
	struct pinned *root;
	struct strv argv;
	struct hits hits;
	struct process *process; /* NULL unless it runs */
};

static void add_options(struct strv *argv, const char *const *options)
{
	strv_extend(argv, (char *const *)options);
}

#define ADD(argv, ...) add_options(argv, (const char *const[]){ __VA_ARGS__, NULL })

/* ripgrep's --glob would bring back files that .gitignore leaves out; a file type does not. */
static void add_glob(struct strv *argv, const char *glob)
{
	const char *name = glob;
	while (str_after(name, "**/"))
		name += 3;
	if (!*name || str_eq(name, "*") || str_eq(name, "**"))
		return;
	if (*name == '!' || strpbrk(name, "/:")) {
		strv_push(argv, xformat("--glob=%s", glob + !!str_after(glob, "./")));
		return;
	}
	strv_push(argv, xformat("--type-add=sought:%s", name));
	strv_add(argv, "--type=sought");
}

/* With no sandbox to hide them, ripgrep would open these. */
static void exclude(struct search *s, const struct strv *places)
{
	STRV_EACH (place, places) {
		const char *below = path_within(place, s->root->path);
		if (!below || !*below)
			continue;
		struct buf option = { 0 };
		buf_add_str(&option, "--glob=!/");
		for (; *below; below++)
			buf_printf(&option, strchr("*?[]{}\\", *below) ? "\\%c" : "%c", *below);
		strv_push(&s->argv, buf_take(&option));
	}
}

static void build_argv(struct search *s, const struct search_request *r)
{
	struct strv *argv = &s->argv;
	ADD(argv, "rg", "--no-config", "--no-messages", "--no-ignore-messages", "--color=never",
	    "--null", "--hidden");
	add_glob(argv, r->glob ?: "");
	ADD(argv, "--glob=!.git");
	if (str_eq(s->root->path, "/"))
		ADD(argv, "--glob=!/{proc,sys,dev}");
	exclude(s, &s->root->authority->policy.own);
	if (r->pattern)
		ADD(argv, "--with-filename", "--no-heading", "--line-number", "--byte-offset",
		    "--crlf", "--max-columns=500", "--max-columns-preview", "--regexp", r->pattern);
	else
		ADD(argv, "--files");
	strv_push(argv, xformat("./%s", s->root->rest));
}

bool search_plan(struct call *c, const struct search_request *r, struct err *e)
{
	struct search *s = c->state = NEW(struct search);
	s->call = c;
	const char *path = r->path && *r->path ? r->path : ".";
	if (!call_pin(c, path, PIN_BROWSE, &s->root, e))
		return false;
	c->title = xformat("%s in %s", r->pattern ?: r->glob, pinned_title(s->root));
	if (c->verdict.action == ACTION_DENY)
		return true;
	if (r->pattern && *s->root->rest)
		pinned_judge_content(s->root, path, &c->verdict);
	s->hits = (struct hits){ .root = s->root, .with_lines = r->pattern };
	build_argv(s, r);
	return true;
}

static void search_on_output(void *data, const char *chunk, size_t size)
{
	struct search *s = data;
	if (s->hits.full)
		return;
	hits_take(&s->hits, chunk, size);
	if (s->hits.full)
		search_cancel(s->call);
}

/* ripgrep exits with 2 for a file that it could not read, too, but then it says nothing. */
static bool check_exit(const struct search *s, uint32_t status, const char *said, struct err *e)
{
	if (status > 1 && *said && !s->hits.count && !strstr(said, "No files were searched"))
		return fail(e, ERR_INVALID, 0, "%s", said);
	return status <= 2 || fail(e, ERR_IO, 0, "ripgrep exited with status %u", status);
}

static bool check_outcome(const struct search *s, const struct outcome *o, const char *said,
			  struct err *e)
{
	switch (o->kind) {
	case OUTCOME_EXITED:
		return check_exit(s, o->code, said, e);
	case OUTCOME_TIMED_OUT:
		return fail(e, ERR_IO, 0, "the search took over %d seconds; give a narrower path",
			    SEARCH_TIMEOUT_MS / 1000);
	case OUTCOME_NOT_FOUND:
		return fail(e, ERR_UNSUPPORTED, 0, "`rg` is not on PATH; install ripgrep");
	default:
		return fail(e, ERR_IO, 0, "%s", o->reason ?: "the search was interrupted");
	}
}

static bool is_unmasked(const void *data, const char *name)
{
	const struct search *s = data;
	if (*s->root->rest)
		return masking_is_lifted(s->call, json_str(s->call->input, "path"), s->root->path);
	AUTO(mem) char *path = path_clean(s->root->path, name);
	return masking_is_lifted(s->call, path, path);
}

static bool show(struct call *c, UNUSED struct err *e)
{
	struct search *s = c->state;
	hits_show(&s->hits, c->secrets, is_unmasked, s, &c->output);
	c->output_cleared = true;
	return true;
}

static void search_on_exit(void *data, const struct outcome *o, const char *said)
{
	struct search *s = data;
	struct err e;
	s->process = NULL;
	if (pinned_check_name(s->root, &e) && (s->hits.full || check_outcome(s, o, said, &e)))
		call_work(s->call, show, NULL);
	else
		call_fail(s->call, &e);
}

void search_run(struct call *c)
{
	static const struct launch_ops ops = { .on_output = search_on_output,
					       .on_exit = search_on_exit,
					       .said_max = COMPLAINT_MAX };
	struct search *s = c->state;
	const char *path = s->root->path;
	AUTO(mem) char *directory = *s->root->rest ? path_parent(path) : xstrdup(path);
	struct launch launch = { .argv = &s->argv,
				 .directory = directory,
				 .timeout_ms = SEARCH_TIMEOUT_MS,
				 .unattended = true,
				 .read_only = true };
	struct err e;
	if (!pinned_check_name(s->root, &e) ||
	    !(s->process = launch_start(c->authority, &c->verdict, &launch, &ops, s, &e)))
		call_fail(c, &e);
}

void search_cancel(struct call *c)
{
	struct search *s = c->state;
	if (s->process)
		process_kill(s->process);
}

void search_release(void *state)
{
	struct search *s = state;
	drop_hits(&s->hits);
	drop_strv(&s->argv);
	free(s);
}
