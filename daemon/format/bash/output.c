/* Guessing what a command prints. Only those that name a place or pass a name on are known. */
#include "daemon/format/bash/output.h"

#include "common/buf.h"
#include "common/path.h"
#include "daemon/format/bash/find_line.h"
#include "daemon/format/bash/spelling.h"
#include "daemon/format/name_index.h"

enum { FORMATTED_MAX = 4096 };

struct printing {
	struct scope *scope;
	const struct run *run;
	struct arena *arena;
	const char *input;
	struct options options;
	const char *first; /* operand */
};

static const char *unescaped(struct printing *p, const char *text)
{
	return spelling_unescape(p->arena, text, strlen(text));
}

static const char *print_words(struct printing *p)
{
	return unescaped(p, args_join(p->arena, p->options.operands));
}

/* Every conversion is taken for %s. */
static const char *print_formatted(struct printing *p)
{
	AUTO(buf) struct buf out = { 0 };
	size_t next = 1;
	do {
		for (const char *at = p->first; *at; at++) {
			if (*at != '%' || *++at == '%') {
				buf_add_char(&out, *at);
				continue;
			}
			at += strspn(at, "-+ #.0123456789");
			if (!*at)
				break;
			buf_add_str(&out, options_operand(&p->options, next++));
		}
	} while (next > 1 && next < p->options.operands.count && out.size < FORMATTED_MAX &&
		 budget_spend(&p->scope->budget, strlen(p->first)));
	return unescaped(p, buf_str(&out));
}

static const char *print_directory(struct printing *p)
{
	const struct place *place = &p->run->place;
	for (size_t i = 0; i < place->count; i++)
		if (!strchr(place->directories[i], *HOLE))
			return place->directories[i];
	return NULL;
}

static const char *print_real_path(struct printing *p)
{
	bool resolves = str_ends(p->run->program, "realpath")
				? !OPTION(&p->options, NULL, "relative-to relative-base")
				: OPTION(&p->options, "fem", "canonicalize-missing") != NULL;
	const char *base = *p->first == '/' ? "/" : print_directory(p);
	if (!resolves || !base || !*p->first || *p->first == *HOLE)
		return NULL;
	return arena_take(p->arena, path_clean(base, p->first));
}

/* A hole may hold any number of segments, and a wildcard may match in only some directories. */
static const char *print_path_part(struct printing *p)
{
	char *path = arena_copy(p->arena, p->first, strlen(p->first));
	for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
		path[--size] = 0;
	char *slash = strrchr(path, '/');
	if (!*path || strpbrk(path, "*?") || strchr(slash ?: path, *HOLE))
		return NULL;
	if (str_eq(p->run->program, "basename"))
		return p->options.operands.count > 1 ? NULL : slash && slash[1] ? slash + 1 : path;
	return !slash ? "." : arena_copy(p->arena, path, slash > path ? slash - path : 1);
}

static const char *print_program(struct printing *p)
{
	bool finds = str_eq(p->run->program, "which") || OPTION(&p->options, "vpP", NULL);
	return finds ? p->first : NULL;
}

static const char *print_variable(struct printing *p)
{
	return *p->first ? scope_guess(p->scope, p->first) : NULL;
}

static const char *print_user(struct printing *p)
{
	if (str_eq(p->run->program, "id") && !OPTION(&p->options, "n", "name"))
		return NULL;
	return env_get(p->scope->env, "USER") ?: path_name(p->scope->home);
}

/* Any account is taken to have this user's home, since destroying another's is just as bad. */
static const char *print_account(struct printing *p)
{
	if (!str_eq(p->first, "passwd"))
		return NULL;
	return ARENA_FORMAT(p->arena, HOLE ":x:" HOLE ":" HOLE ":" HOLE ":%s:" HOLE,
			    p->scope->home);
}

static const char *print_temporary(struct printing *p)
{
	bool elsewhere = *p->first || OPTION(&p->options, "p", "tmpdir");
	return elsewhere ? HOLE "/tmp." HOLE : "/tmp/tmp." HOLE;
}

/* `ls DIR` prints bare names, which are paths into DIR only if that is the current directory. */
static const char *print_listing(struct printing *p)
{
	for (size_t i = 0; i < p->options.flag_count; i++)
		if (!flag_is(&p->options.flags[i], (struct option_set){ "1aAdtr", "almost-all" }))
			return NULL;
	if (OPTION(&p->options, "d", NULL) || (*p->first && p->options.operands.items->glob))
		return *p->first ? args_join(p->arena, p->options.operands) : ".";
	return !*p->first || among(". ./", p->first) ? "./*" : NULL;
}

static const char *print_found(struct printing *p)
{
	struct find_line find = find_line_read(p->arena, args_from(p->run->args, 1));
	return find_line_found(p->arena, &find, 0).text;
}

static const char *print_git(struct printing *p)
{
	const char *line = args_join(p->arena, args_from(p->run->args, 1));
	const char *asked = str_after(line, "rev-parse ");
	if (str_eq(line, "ls-files") || str_eq(line, "ls-files -z"))
		return "./*";
	if (asked && among("--git-dir --git-common-dir --absolute-git-dir", asked))
		return ARENA_FORMAT(p->arena, "%s/.git", p->scope->worktree);
	return str_eq(asked, "--show-toplevel") ? p->scope->worktree : NULL;
}

static const char *pass_all(struct printing *p)
{
	return !*p->first || str_eq(p->run->program, "tee") ? p->input : NULL;
}

/* A filter is taken to pass on a single line, but not a whole listing. */
static const char *pass_some(struct printing *p)
{
	const char *stop = strpbrk(p->input, "*?\n");
	bool of_input = p->options.operands.count == str_ends(p->run->program, "grep");
	return of_input && (!stop || str_eq(stop, "\n")) ? p->input : NULL;
}

static const char *pass_respaced(struct printing *p)
{
	const char *sets = print_words(p);
	return sets[strspn(sets, " \t\r\n")] ? NULL : p->input;
}

static const char *pass_field(struct printing *p)
{
	const struct flag *delimiter = OPTION(&p->options, "d", "delimiter");
	const struct flag *fields = OPTION(&p->options, "f", "fields");
	if (*p->first || !delimiter || !delimiter->value.text || !*delimiter->value.text ||
	    !fields || !fields->value.text || strpbrk(p->input, "*?"))
		return NULL;
	char *end, mark = *delimiter->value.text;
	const char *at = p->input;
	for (long n = strtol(fields->value.text, &end, 10); n > 1 && (at = strchr(at, mark)); n--)
		at++;
	return at && !*end ? arena_copy(p->arena, at, strchrnul(at, mark) - at) : NULL;
}

static const struct printer {
	const char *names;
	const char *(*print)(struct printing *p);
	struct option_set valued;
} printers[] = {
	{ "echo", .print = print_words },
	{ "printf", .print = print_formatted },
	{ "pwd", .print = print_directory },
	{ "realpath readlink grealpath greadlink", .print = print_real_path },
	{ "dirname basename", .print = print_path_part },
	{ "which command type", .print = print_program },
	{ "printenv", .print = print_variable },
	{ "whoami logname id", .print = print_user },
	{ "getent", .print = print_account },
	{ "mktemp", print_temporary, { "p", NULL } },
	{ "ls", .print = print_listing },
	{ "find", .print = print_found },
	{ "git", .print = print_git },
	{ "cat tac tee sort uniq xargs", .print = pass_all },
	{ "head tail grep", pass_some, { "nm", "lines" } },
	{ "tr", .print = pass_respaced },
	{ "cut", pass_field, { "df", "delimiter fields" } },
};

const char *output_guess(struct scope *s, const struct run *run, const char *input)
{
	const struct printer *printer = FIND_ROW(printers, run->program);
	if (!printer || !budget_spend(&s->budget, strlen(input)))
		return NULL;
	struct printing p = { s, run, run->arena, input,
			      .options = run_options(run, printer->valued, true) };
	p.first = options_operand(&p.options, 0);
	const char *text = printer->print(&p);
	return str_eq(text, HOLE) ? NULL : text;
}
