/* What a command starts in turn. */
#include "daemon/gate/shell/wrappers.h"

#include "common/buf.h"
#include "daemon/gate/shell/find_line.h"
#include "daemon/gate/shell/git_line.h"
#include "daemon/gate/shell/spelling.h"

struct opening {
	const struct run *run;
	const struct arg *input;
	const struct wrapper *wrapper;
	struct options options;
	struct starts starts;
};

struct wrapper {
	const char *names; /* patterns */
	struct option_set valued;
	void (*open)(struct opening *o);
	unsigned skips;		     /* operands before the command */
	struct option_set idle;	     /* with one of these, nothing is started */
	struct option_set directory; /* its value is where the command starts */
	struct option_set script;    /* its value is the script to run */
	bool same_shell;
	bool plain; /* leaves no trace of its own, and lends no other authority */
};

static struct start *add(struct opening *o, int kind)
{
	struct start *start = ARENA_PUSH(o->run->arena, o->starts.items, o->starts.count);
	const struct flag *directory = options_find(&o->options, o->wrapper->directory);
	start->kind = kind;
	start->directory = directory ? directory->value.text : NULL;
	start->same_shell = o->wrapper->same_shell;
	return start;
}

static struct start *add_command(struct opening *o, struct args args)
{
	struct start *start = add(o, START_COMMAND);
	start->args = args;
	return start;
}

static struct start *add_script(struct opening *o, struct arg script)
{
	struct start *start = add(o, START_SCRIPT);
	start->script = script;
	start->posix = !start->same_shell;
	return start;
}

static struct arg joined(struct opening *o, struct args args)
{
	struct arg script = arg_of(args_join(o->run->arena, args));
	for (size_t i = 0; i < args.count; i++)
		script.downloaded |= args.items[i].downloaded;
	return script;
}

/* Gives the script option's value to be run, if there is one. */
static bool open_script_option(struct opening *o)
{
	const struct flag *script = options_find(&o->options, o->wrapper->script);
	if (script && script->value.text)
		add_script(o, script->value);
	return script;
}

static void open_command(struct opening *o)
{
	struct args operands = o->options.operands;
	for (size_t i = 0; i < o->wrapper->skips && i < operands.count; i++)
		if (operands.items[i].splits)
			add(o, START_UNCLEAR);
	struct args rest = args_from(operands, o->wrapper->skips);
	if (rest.count > 1 && among("-c --command", rest.items[0].text))
		add_script(o, rest.items[1]);
	else if (!open_script_option(o) && rest.count)
		add_command(o, args_from(rest, str_eq(rest.items[0].text, "--")));
}

/* env and sudo: assignments, and then a command. */
static void open_environment(struct opening *o)
{
	struct args rest =
		args_from(o->options.operands, str_eq(options_operand(&o->options, 0), "-"));
	const struct flag *split = options_find(&o->options, o->wrapper->script);
	if (split && split->value.text) {
		const char *text =
			arena_take(o->run->arena, xformat("env %s \"$@\"", split->value.text));
		add_script(o, arg_of(text))->args = rest;
		return;
	}
	size_t count = 0;
	for (; count < rest.count &&
	       rest.items[count].text[strcspn(rest.items[count].text, "=" HOLE)] == '=';
	     count++)
		if (rest.items[count].splits)
			add(o, START_UNCLEAR);
	if (count < rest.count)
		add_command(o, args_from(rest, count))->assignments =
			(struct args){ rest.items, count };
	else if (!o->wrapper->plain && OPTION(&o->options, "si", "shell login"))
		add_script(o, *o->input);
}

static void open_joined(struct opening *o)
{
	add_script(o, joined(o, o->options.operands));
}

static void open_user_shell(struct opening *o)
{
	if (OPTION(&o->options, "u", "user")) {
		open_command(o);
		return;
	}
	o->options =
		options_read(o->run->arena, args_from(o->run->args, 1), o->wrapper->valued, false);
	if (!open_script_option(o))
		add_script(o, *o->input);
}

static bool names_input(const char *file)
{
	return among_patterns("- /dev/stdin /dev/fd/* /proc/*/fd/*", file);
}

/* A script file is a program like any other, unless it is a pipe. */
static void open_file(struct opening *o, struct args args)
{
	const struct arg *file = args.items;
	if (!args.count || (names_input(file->text) && !file->process)) {
		add_script(o, *o->input)->args = args_from(args, 1);
	} else if (file->process) {
		add_script(o, (struct arg){ HOLE, HOLE, 1, .downloaded = file->downloaded });
	} else {
		o->starts.nothing_else = false;
		if (arg_is_known(file) && strchr(file->text, '/')) {
			add_command(o, args)->guessed = true;
		} else if (arg_is_known(file)) {
			struct args named = { 0 };
			args_add(o->run->arena, &named,
				 arg_of(arena_take(o->run->arena, xformat("./%s", file->text))));
			for (size_t i = 1; i < args.count; i++)
				args_add(o->run->arena, &named, args.items[i]);
			add_command(o, named)->guessed = true;
		}
	}
}

static void open_source(struct opening *o)
{
	if (o->options.operands.count)
		open_file(o, o->options.operands);
}

/* A shell's options may also start with `+`, and -o takes the next word wherever it stands. */
static void open_shell(struct opening *o)
{
	struct args rest = args_from(o->run->args, 1);
	bool command = false, from_input = false;
	while (rest.count && *rest.items->text && strchr("-+", *rest.items->text)) {
		const char *option = rest.items->text;
		size_t taken = 1 + among("--rcfile --init-file", option);
		for (const char *c = option + 1; option[1] != '-' && *c; c++) {
			command |= *c == 'c' || *c == *HOLE;
			from_input |= *c == 's';
			taken += *c == 'o' || *c == 'O';
		}
		if (among("--version --help -n", option))
			return;
		rest = args_from(rest, taken);
		if (among("- --", option))
			break;
	}
	if (rest.count > 1 && !command && *rest.items->text == *HOLE && rest.items->splits)
		add(o, START_UNCLEAR);
	if (command && rest.count)
		add_script(o, rest.items[0])->args = args_from(rest, 2);
	else if (from_input)
		add_script(o, *o->input)->args = rest;
	else if (!command)
		open_file(o, rest);
	for (size_t i = 0; i < o->starts.count; i++)
		o->starts.items[i].posix &= !str_after(o->run->program, "bash");
}

static void open_foreign_shell(struct opening *o)
{
	open_shell(o);
	if (o->starts.count && o->starts.items[0].kind == START_SCRIPT) {
		o->starts.items[0].guessed = true;
		add(o, START_UNCLEAR);
	}
}

static void open_interpreter(struct opening *o)
{
	struct args operands = o->options.operands;
	const struct flag *code = options_find(&o->options, o->wrapper->script);
	const struct flag *module = OPTION(&o->options, "m", NULL);
	if (module && module->value.text && str_after(o->run->program, "python")) {
		struct args rest = args_from(o->run->args, 1);
		while (rest.count && rest.items->text != module->value.text)
			rest = args_from(rest, 1);
		add_command(o, rest)->guessed = true;
	} else if (code && code->value.text) {
		add(o, START_PROGRAM)->script = code->value;
	} else if (operands.count && operands.items->process) {
		add(o, START_PROGRAM)->script = operands.items[0];
	} else if (!operands.count || names_input(operands.items->text)) {
		add(o, START_PROGRAM)->script = *o->input;
	}
}

/* args, with each `marker` in them replaced. */
static struct args substituted(struct arena *a, struct args args, const char *marker,
			       const char *value)
{
	struct args out = { 0 };
	for (size_t i = 0; i < args.count; i++) {
		struct arg arg = args.items[i];
		AUTO(buf) struct buf text = { 0 };
		const char *at = arg.text;
		for (const char *next; *marker && (next = strstr(at, marker));
		     at = next + strlen(marker)) {
			buf_add(&text, at, next - at);
			buf_add_str(&text, text.size < 4096 ? value : HOLE);
		}
		buf_add_str(&text, at);
		arg.text = arena_copy(a, text.data, text.size);
		args_add(a, &out, arg);
	}
	return out;
}

/* The command of an xargs, given these words as its input. */
static struct args fed(struct opening *o, const char *words)
{
	struct arena *a = o->run->arena;
	const struct flag *marker = OPTION(&o->options, "Ii", "replace");
	if (marker)
		return substituted(a, o->options.operands,
				   marker->value.text ? marker->value.text : "{}", words);
	struct args args = substituted(a, o->options.operands, "", "");
	for (size_t size; (size = strcspn(words += strspn(words, " \t\n"), " \t\n")); words += size)
		args_add(a, &args,
			 (struct arg){ arena_copy(a, words, size), "", .splits = *words == *HOLE });
	return args;
}

static void open_xargs(struct opening *o)
{
	if (!o->options.operands.count)
		return;
	add_command(o, fed(o, HOLE));
	if (arg_is_known(o->input))
		add_command(o, fed(o, o->input->text))->guessed = true;
}

static void open_parallel(struct opening *o)
{
	struct args command = o->options.operands;
	for (size_t i = 0; i < command.count; i++)
		if (str_after(command.items[i].text, ":::"))
			command.count = i;
	add_script(o, joined(o, command))->guessed = true;
	add_script(o, joined(o, substituted(o->run->arena, o->options.operands, ":::", "")))
		->guessed = true;
	for (size_t i = 1; !command.count && i < o->options.operands.count; i++)
		add_script(o, o->options.operands.items[i])->guessed = true;
	add(o, START_UNCLEAR);
}

static void open_find(struct opening *o)
{
	struct arena *a = o->run->arena;
	struct find_line find = find_line_read(a, args_from(o->run->args, 1));
	for (size_t i = 0; i < find.command_count; i++) {
		/* A found name starts with its root, and so is never an option. */
		add_command(o, substituted(a, find.commands[i], "{}", "./" HOLE));
		for (size_t r = 0; r < find.roots.count && r < 16 && i < 16; r++) {
			const char *found = find_line_found(a, &find, r).text;
			add_command(o, substituted(a, find.commands[i], "{}", found))->guessed =
				true;
		}
	}
}

static void open_trap(struct opening *o)
{
	if (o->options.operands.count > 1 && !str_eq(options_operand(&o->options, 0), "-"))
		add_script(o, o->options.operands.items[0])->posix = false;
}

/* Adds the value of a `name=value` as a script that runs later, with arguments of its own. */
static struct start *add_later(struct opening *o, const char *before, const char *setting,
			       const char *after)
{
	const char *value = strchrnul(setting, '=');
	value += *value == '=';
	struct start *start = add_script(
		o, arg_of(arena_take(o->run->arena, xformat("%s%s%s", *value == '!' ? "" : before,
							    value + (*value == '!'), after))));
	start->guessed = true;
	return start;
}

static void open_alias(struct opening *o)
{
	for (size_t i = 0; i < o->options.operands.count; i++) {
		if (strchr(options_operand(&o->options, i), '=')) {
			add_later(o, "", options_operand(&o->options, i), "");
			add(o, START_UNCLEAR);
		}
	}
}

static void open_hash(struct opening *o)
{
	if (OPTION(&o->options, "p", NULL))
		add(o, START_UNCLEAR);
}

/* `uv run pytest`: rules that name the inner command reach it, but it needs no allow of its own. */
static void open_runner(struct opening *o)
{
	struct args rest = o->options.operands;
	if (!str_ends(o->run->program, "x")) {
		bool is_script = among("npm pnpm yarn bun", o->run->program);
		if (!among(is_script ? "exec dlx x" : "exec run", options_operand(&o->options, 0)))
			return;
		rest = options_read(o->run->arena, args_from(rest, 1), o->wrapper->valued, true)
			       .operands;
	}
	if (rest.count)
		add_command(o, rest)->guessed = true;
}

static void open_git(struct opening *o)
{
	static const char runs_value[] =
		"core.editor=* core.pager=* core.ssh?ommand=* core.fsmonitor=* "
		"sequence.editor=* diff.external=* pager.*=* *.textconv=* "
		"filter.*=* *.cmd=* *.driver=* *.program=* credential*helper=!*";
	struct git_line git = git_line_read(o->run->arena, args_from(o->run->args, 1));
	for (size_t i = 0; i < git.global.flag_count; i++) {
		const struct flag *f = &git.global.flags[i];
		if (!f->value.text || !flag_is(f, (struct option_set){ "c", "config-env" }))
			continue;
		bool alias = strncasecmp(f->value.text, "alias.", strlen("alias.")) == 0;
		if (*f->value.text == *HOLE || (alias && !f->letter))
			add(o, START_UNCLEAR);
		else if (alias)
			add_later(o, "git ", f->value.text,
				  git.global.operands.count > 1 ? " \"$@\"" : "")
				->args = args_from(git.global.operands, 1);
		else if (among_patterns(runs_value, f->value.text))
			add_later(o, "", f->value.text, "");
	}
	bool executes = among("rebase difftool", git.verb);
	for (size_t i = 0; i < git.options.flag_count; i++) {
		const struct flag *f = &git.options.flags[i];
		if (f->value.text &&
		    (f->letter
			     ? executes && f->letter == 'x'
			     : flag_is(f, (struct option_set){
						  NULL, "exec extcmd upload-pack receive-pack" })))
			add_script(o, f->value)->guessed = true;
	}
	if (among("submodule bisect", git.verb) &&
	    among("foreach run", options_operand(&git.options, 0))) {
		struct args rest = args_from(git.global.operands, 1);
		for (int words = 0; words < 2; words++)
			rest = args_from(
				options_read(o->run->arena, rest, (struct option_set){ 0 }, true)
					.operands,
				!words);
		add_script(o, joined(o, rest))->guessed = true;
	}
}

/* git-push, from Git's own directory, is `git push`. */
static void open_dashed_git(struct opening *o)
{
	const char *verb = o->run->program + strlen("git-");
	if (!git_is_verb(verb))
		return;
	struct args args = { 0 };
	args_add(o->run->arena, &args, arg_of("git"));
	for (size_t i = 0; i < o->run->args.count; i++)
		args_add(o->run->arena, &args, i ? o->run->args.items[i] : arg_of(verb));
	add_command(o, args)->guessed = true;
}

static const struct wrapper wrappers[] = {
	{ "git", .open = open_git },
	{ "git-*", .open = open_dashed_git },
	{ "sh bash dash ash ksh mksh zsh rbash", .open = open_shell, .plain = true },
	{ "fish csh tcsh pwsh nu xonsh elvish", .open = open_foreign_shell },
	{ "eval", .open = open_joined, .same_shell = true, .plain = true },
	{ "source .", .open = open_source, .same_shell = true },
	{ "trap", .open = open_trap, .idle = { "lp", NULL }, .plain = true },
	{ "alias", .open = open_alias },
	{ "hash", .open = open_hash },
	{ "command builtin", .open = open_command, .idle = { "vV", NULL }, .same_shell = true,
	  .plain = true },
	{ "exec", { "a", NULL }, open_command, .plain = true },
	{ "env",
	  { "uCSa", "unset chdir split-string argv0" },
	  open_environment,
	  .directory = { "C", "chdir" },
	  .script = { "S", "split-string" },
	  .plain = true },
	{ "sudo doas run0 pkexec",
	  { "ugCDhpRrTtU",
	    "user group close-from chdir host prompt chroot role type command-timeout other-user" },
	  open_environment,
	  .idle = { "lveV", "list validate edit" },
	  .directory = { "D", "chdir" } },
	{ "su runuser sg script",
	  { "cgGsuw", "command session-command group supp-group shell user" },
	  open_user_shell,
	  .script = { "c", "command session-command" } },
	{ "timeout", { "ks", "kill-after signal" }, open_command, .skips = 1, .plain = true },
	{ "nice", { "n", "adjustment" }, open_command, .plain = true },
	{ "ionice",
	  { "cn", "class classdata" },
	  open_command,
	  .idle = { "pPu", NULL },
	  .plain = true },
	{ "chrt taskset", .open = open_command, .skips = 1, .idle = { "p", "pid" }, .plain = true },
	{ "stdbuf", { "ioe", "input output error" }, open_command, .plain = true },
	{ "nohup setsid busybox toybox unbuffer chronic fakeroot eatmydata ccache valgrind prlimit "
	  "caffeinate dbus-run-session proxychains* torsocks noglob",
	  .open = open_command },
	{ "time", { "fo", "format output" }, .open = open_command },
	{ "flock",
	  { "wEc", "timeout wait conflict-exit-code command" },
	  open_command,
	  .skips = 1,
	  .script = { "c", "command" } },
	{ "chroot setarch faketime", { NULL, "userspec groups" }, open_command, .skips = 1 },
	{ "strace ltrace", { "abeEIoOpPsSuX", "output" }, .open = open_command },
	{ "unshare nsenter setpriv systemd-run",
	  { "SGtupE", "setuid setgid target reuid regid groups unit property setenv" },
	  .open = open_command },
	{ "xvfb-run",
	  { "efnpsw", "server-args server-num error-file auth-file" },
	  .open = open_command },
	{ "watch", { "nq", "interval equexit" }, .open = open_joined },
	{ "xargs",
	  { "adEILnPs", "arg-file delimiter max-args max-procs max-chars process-slot-var" },
	  open_xargs,
	  .plain = true },
	{ "parallel", { "jnNIaSP", "jobs" }, .open = open_parallel },
	{ "find", .open = open_find },
	{ "python python2* python3* pypy*",
	  { "cmWX", NULL },
	  open_interpreter,
	  .script = { "c", NULL } },
	{ "perl ruby node nodejs lua",
	  { "eEIr", "eval require" },
	  open_interpreter,
	  .script = { "eEp", "eval print" } },
	{ "php", { "rd", NULL }, open_interpreter, .script = { "r", NULL } },
	{ "npx bunx uvx pnpx npm pnpm yarn bun uv poetry pipenv pdm hatch bundle conda",
	  { "pnw", "package with project directory python name prefix workspace from" },
	  .open = open_runner },
};

static const struct wrapper *find_wrapper(const char *program)
{
	for (const struct wrapper *w = wrappers; w < wrappers + COUNT(wrappers); w++)
		if (among_patterns(w->names, program))
			return w;
	return NULL;
}

bool wrappers_include(const char *program)
{
	const struct wrapper *w = find_wrapper(program);
	return w && w->open != open_git && w->open != open_dashed_git && w->open != open_find &&
	       (w->open != open_runner || str_ends(program, "x"));
}

bool wrappers_run_variable(const char *assignment)
{
	return among_patterns(
		       "GIT_*EDITOR=* GIT_PAGER=* GIT_SSH*=* GIT_EXTERNAL_DIFF=* GIT_ASKPASS=* "
		       "EDITOR=* VISUAL=* PAGER=* PROMPT_COMMAND=*",
		       assignment) &&
	       !str_after(assignment, "GIT_SSH_VARIANT");
}

struct starts wrappers_open(const struct run *run, const struct arg *input)
{
	struct opening o = { run, input, .wrapper = find_wrapper(run->program) };
	if (!o.wrapper)
		return o.starts;
	o.options = options_read(run->arena, args_from(run->args, 1), o.wrapper->valued, true);
	o.starts.nothing_else = o.wrapper->plain;
	if (options_find(&o.options, o.wrapper->idle))
		return o.starts;
	if (o.options.unclear && wrappers_include(run->program) &&
	    o.wrapper->open != open_interpreter)
		add(&o, START_UNCLEAR);
	o.wrapper->open(&o);
	return o.starts;
}
