/* The table of wrappers, and those that simply go on to a command. */
#include "daemon/gate/shell/opening.h"

#include "daemon/gate/shell/name_index.h"
#include "daemon/gate/shell/spelling.h"

struct start *opening_add(struct opening *o, int kind)
{
	struct start *start = ARENA_PUSH(o->arena, o->starts.items, o->starts.count);
	start->kind = kind;
	start->directory = o->directory;
	start->same_shell = o->wrapper->same_shell;
	return start;
}

struct start *opening_add_command(struct opening *o, struct args args)
{
	struct start *start = opening_add(o, START_COMMAND);
	start->args = args;
	return start;
}

struct start *opening_add_script(struct opening *o, struct arg script)
{
	struct start *start = opening_add(o, START_SCRIPT);
	start->script = script;
	start->posix = !start->same_shell && !str_after(o->run->program, "bash");
	return start;
}

struct start *opening_add_joined(struct opening *o, struct args words)
{
	struct arg script = arg_of(args_join(o->arena, words));
	for (size_t i = 0; i < words.count; i++)
		script.downloaded |= words.items[i].downloaded;
	return opening_add_script(o, script);
}

struct args opening_renamed(struct opening *o, struct args args, const char *first)
{
	struct args renamed = { 0 };
	args_add(o->arena, &renamed, arg_of(first));
	for (size_t i = 1; i < args.count; i++)
		args_add(o->arena, &renamed, args.items[i]);
	return renamed;
}

/* Whether there is an option that gives a script, which is then added. */
static bool open_script_option(struct opening *o)
{
	const struct flag *script = options_find(&o->options, o->wrapper->script);
	if (script && script->value.text)
		opening_add_script(o, script->value);
	return script;
}

static void open_command(struct opening *o)
{
	struct args operands = o->options.operands, rest = args_from(operands, o->wrapper->skips);
	if (rest.count < operands.count && operands.items->splits)
		opening_add(o, START_UNCLEAR);
	if (rest.count > 1 && among("-c --command", rest.items->text))
		opening_add_script(o, rest.items[1]);
	else if (!open_script_option(o) && rest.count)
		opening_add_command(o, args_from(rest, str_eq(rest.items->text, "--")));
}

static bool is_assignment(const struct arg *arg)
{
	return arg->text[strcspn(arg->text, "=" HOLE)] == '=';
}

/* env and sudo: assignments, and then a command. */
static void open_environment(struct opening *o)
{
	bool dash = str_eq(options_operand(&o->options, 0), "-");
	struct args rest = args_from(o->options.operands, dash), assignments = { rest.items, 0 };
	const struct flag *split = options_find(&o->options, o->wrapper->script);
	if (split && split->value.text) {
		const char *text = ARENA_FORMAT(o->arena, "env %s \"$@\"", split->value.text);
		opening_add_script(o, arg_of(text))->args = rest;
		return;
	}
	bool unclear = false;
	for (; rest.count && is_assignment(rest.items); rest = args_from(rest, 1)) {
		unclear |= rest.items->splits;
		assignments.count++;
	}
	if (unclear)
		opening_add(o, START_UNCLEAR);
	if (rest.count)
		opening_add_command(o, rest)->assignments = assignments;
	else if (o->wrapper->kind != WRAPPER_PLAIN && OPTION(&o->options, "si", "shell login"))
		opening_add_script(o, *o->input);
}

static void open_user_shell(struct opening *o)
{
	if (OPTION(&o->options, "u", "user")) {
		open_command(o);
		return;
	}
	o->options = options_read(o->arena, args_from(o->run->args, 1), o->wrapper->valued, false);
	if (!open_script_option(o))
		opening_add_script(o, *o->input);
}

static void open_watch(struct opening *o)
{
	opening_add_joined(o, o->options.operands);
}

/* `hash -p` gives a program another name. */
static void open_hash(struct opening *o)
{
	if (OPTION(&o->options, "p", NULL))
		opening_add(o, START_UNCLEAR);
}

/* `npx jest`: rules that name the inner command reach it, but it needs no allow of its own. */
static void open_runner(struct opening *o)
{
	if (!open_script_option(o) && o->options.operands.count)
		opening_add_command(o, o->options.operands)->guessed = true;
}

/* The same after a subcommand. For npm and its kin, `run` names a script and not a program. */
static void open_manager(struct opening *o)
{
	bool has_scripts = among("npm pnpm yarn bun", o->run->program);
	if (!among(has_scripts ? "exec dlx x" : "exec run", options_operand(&o->options, 0)))
		return;
	o->options =
		options_read(o->arena, args_from(o->options.operands, 1), o->wrapper->valued, true);
	open_runner(o);
}

#define PLAIN .kind = WRAPPER_PLAIN
#define TOOL .kind = WRAPPER_TOOL
#define INTERPRETER .kind = WRAPPER_INTERPRETER

static const struct wrapper wrappers[] = {
	{ "git", open_git, TOOL },
	{ "git-*", open_dashed_git, TOOL },
	{ "sh bash dash ash ksh mksh zsh rbash", open_shell, PLAIN },
	{ "fish csh tcsh pwsh nu xonsh elvish", .open = open_foreign_shell },
	{ "eval", open_eval, PLAIN, .same_shell = true },
	{ "source .", open_source, .same_shell = true },
	{ "trap", open_trap, PLAIN, .idle = { "lp", NULL } },
	{ "alias", open_alias, TOOL },
	{ "hash", open_hash, TOOL },
	{ "command builtin", open_command, PLAIN, .idle = { "vV", NULL }, .same_shell = true },
	{ "exec", open_command, { "a", NULL }, PLAIN },
	{ "env",
	  open_environment,
	  { "uCSa", "unset chdir split-string argv0" },
	  PLAIN,
	  .directory = { "C", "chdir" },
	  .script = { "S", "split-string" } },
	{ "sudo doas run0 pkexec",
	  open_environment,
	  { "ugCDhpRrTtU",
	    "user group close-from chdir host prompt chroot role type command-timeout" },
	  .idle = { "lveV", "list validate edit" },
	  .directory = { "D", "chdir" } },
	{ "su runuser sg script",
	  open_user_shell,
	  { "cgGsuw", "command session-command group supp-group shell user" },
	  .script = { "c", "command session-command" } },
	{ "timeout", open_command, { "ks", "kill-after signal" }, PLAIN, .skips = 1 },
	{ "nice", open_command, { "n", "adjustment" }, PLAIN },
	{ "ionice", open_command, { "cn", "class classdata" }, PLAIN, .idle = { "pPu", NULL } },
	{ "chrt taskset", open_command, PLAIN, .skips = 1, .idle = { "p", "pid" } },
	{ "stdbuf", open_command, { "ioe", "input output error" }, PLAIN },
	{ "nohup setsid", open_command, PLAIN },
	{ "busybox toybox unbuffer chronic fakeroot eatmydata ccache valgrind prlimit caffeinate "
	  "dbus-run-session proxychains* torsocks noglob",
	  .open = open_command },
	{ "time", open_command, .valued = { "fo", "format output" } },
	{ "flock",
	  open_command,
	  { "wEc", "timeout wait conflict-exit-code command" },
	  .skips = 1,
	  .script = { "c", "command" } },
	{ "chroot setarch faketime", open_command, { NULL, "userspec groups" }, .skips = 1 },
	{ "strace ltrace", open_command, .valued = { "abeEIoOpPsSuX", "output" } },
	{ "unshare",
	  open_command,
	  { "SGRw", "setuid setgid root wd propagation" },
	  .directory = { "w", "wd" } },
	{ "nsenter setpriv", open_command, .valued = { "tSG", "target reuid regid groups" } },
	{ "systemd-run", open_command, .valued = { "upE", "unit property setenv" } },
	{ "xvfb-run", open_command, .valued = { "efnpsw", "server-args server-num error-file" } },
	{ "watch", open_watch, .valued = { "nq", "interval equexit" } },
	{ "xargs",
	  open_xargs,
	  { "adEILnPs", "arg-file delimiter max-args max-procs max-chars" },
	  PLAIN },
	{ "parallel", open_parallel, .valued = { "jnNIaSP", "jobs" } },
	{ "find", open_find, TOOL },
	{ "python python2* python3* pypy*",
	  open_interpreter,
	  { "cmWX", NULL },
	  INTERPRETER,
	  .script = { "c", NULL } },
	{ "perl ruby node nodejs deno lua julia Rscript tclsh",
	  open_interpreter,
	  { "eEIr", "eval require" },
	  INTERPRETER,
	  .script = { "eEp", "eval print" } },
	{ "php", open_interpreter, { "rd", NULL }, INTERPRETER, .script = { "r", NULL } },
	{ "npx bunx uvx pnpx",
	  open_runner,
	  { "pcw", "package call with from python" },
	  .script = { "c", "call" } },
	{ "npm pnpm yarn bun uv poetry pipenv pdm hatch bundle conda mise pixi rbenv pyenv asdf",
	  open_manager,
	  { "pnw", "package with project directory python name prefix workspace" },
	  TOOL },
};

static const struct wrapper *find_wrapper(const char *program)
{
	static struct name_index index;
	if (!index.filled)
		for (size_t i = 0; i < COUNT(wrappers); i++)
			name_index_add(&index, wrappers[i].names, &wrappers[i]);
	return name_index_find(&index, program);
}

bool wrappers_include(const char *program)
{
	const struct wrapper *w = find_wrapper(program);
	return w && w->kind != WRAPPER_TOOL;
}

struct starts wrappers_open(const struct run *run, const struct arg *input)
{
	struct opening o = { run, run->arena, input, .wrapper = find_wrapper(run->program) };
	if (!o.wrapper)
		return o.starts;
	o.options = options_read(o.arena, args_from(run->args, 1), o.wrapper->valued, true);
	o.starts.nothing_else = o.wrapper->kind == WRAPPER_PLAIN;
	if (options_find(&o.options, o.wrapper->idle))
		return o.starts;
	const struct flag *directory = options_find(&o.options, o.wrapper->directory);
	o.directory = directory ? directory->value.text : NULL;
	if (o.options.unclear && o.wrapper->kind <= WRAPPER_PLAIN)
		opening_add(&o, START_UNCLEAR);
	o.wrapper->open(&o);
	return o.starts;
}
