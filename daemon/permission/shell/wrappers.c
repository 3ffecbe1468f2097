/* The table of wrappers. */
#include "daemon/permission/shell/opening.h"

#include "daemon/format/name_index.h"
#include "daemon/permission/shell/programs.h"

#define PLAIN .kind = WRAPPER_PLAIN
#define TOOL .kind = WRAPPER_TOOL
#define INTERPRETER .kind = WRAPPER_INTERPRETER

static const struct wrapper wrappers[] = {
	{ "git", open_git, TOOL },
	{ "hub", open_hub, TOOL },
	{ "git-*", open_dashed_git, TOOL },
	{ "sh bash dash ash ksh mksh zsh rbash", open_shell, PLAIN },
	{ "pwsh powershell", .open = open_powershell },
	{ "fish csh tcsh nu xonsh elvish", .open = open_foreign_shell },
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
	{ "timeout gtimeout", open_command, { "ks", "kill-after signal" }, PLAIN, .skips = 1 },
	{ "nice", open_command, { "n", "adjustment" }, PLAIN },
	{ "ionice", open_command, { "cn", "class classdata" }, PLAIN, .idle = { "pPu", NULL } },
	{ "chrt taskset", open_command, PLAIN, .skips = 1, .idle = { "p", "pid" } },
	{ "stdbuf", open_command, { "ioe", "input output error" }, PLAIN },
	{ "nohup setsid", open_command, PLAIN },
	{ "busybox toybox shx unbuffer chronic fakeroot eatmydata ccache valgrind prlimit caffeinate "
	  "dbus-run-session proxychains* torsocks noglob sccache distcc ssh-agent catchsegv linux32 "
	  "linux64 nocache tsocks gamemoderun heaptrack dumb-init catatonit firejail "
	  "systemd-inhibit systemd-cat with-contenv scan-build intercept-build",
	  .open = open_command },
	{ "time", open_command, .valued = { "fo", "format output" } },
	{ "flock",
	  open_command,
	  { "wEc", "timeout wait conflict-exit-code command" },
	  .skips = 1,
	  .script = { "c", "command" } },
	{ "chroot setarch faketime gosu su-exec setuidgid envdir envuidgid setlock",
	  open_command,
	  { NULL, "userspec groups" },
	  .skips = 1 },
	{ "strace ltrace", open_command, .valued = { "abeEIoOpPsSuX", "output" } },
	{ "unshare",
	  open_command,
	  { "SGRw", "setuid setgid root wd propagation" },
	  .directory = { "w", "wd" } },
	{ "nsenter setpriv", open_command, .valued = { "tSG", "target reuid regid groups" } },
	{ "systemd-run", open_command, .valued = { "upE", "unit property setenv" } },
	{ "xvfb-run", open_command, .valued = { "efnpsw", "server-args server-num error-file" } },
	{ "tini", open_command, .valued = { "pe", NULL } },
	{ "chpst", open_command, .valued = { "uUbe/nlLmdopfc", NULL } },
	{ "sshpass", open_command, .valued = { "pfdP", NULL } },
	{ "rlwrap", open_command, .valued = { "bCDefgHlMOPqsStwz", NULL } },
	{ "numactl", open_command,
	  .valued = { "imNCp", "interleave membind cpunodebind physcpubind" } },
	{ "cpulimit", open_command, .valued = { "lpec", "limit pid exe cpu" } },
	{ "proot", open_command, .valued = { "rbmqwkiRS", "rootfs bind mount" } },
	{ "retry", open_command, .valued = { "tdu", "times delay until" } },
	{ "entr", .open = open_joined },
	{ "watchexec", open_joined,
	  .valued = { "wefidsE", "watch exts filter ignore debounce shell" } },
	{ "screen", open_command, { "ScehpTt", NULL }, TOOL, .idle = { "rRxXlvQ", NULL } },
	{ "tmux",
	  open_terminal,
	  { "LSfcstnexyFlp", NULL },
	  TOOL,
	  .verbs = "new new-session neww new-window splitw split-window run run-shell send "
		   "send-keys" },
	{ "at batch", open_input, .valued = { "fqt", NULL }, .idle = { "flrdc", NULL } },
	{ "hyperfine concurrently", open_scripts,
	  .valued = { "wrmMnS",
		      "warmup runs min-runs max-runs names command-name shell export-json "
		      "export-csv export-markdown" } },
	{ "nodemon", open_option, { "x", "exec" }, TOOL, .script = { "x", "exec" } },
	{ "nix-shell", open_option, { NULL, "run command" }, .script = { NULL, "run command" } },
	{ "nix", open_marked, TOOL, .marks = "-c --command" },
	{ "gdb", open_marked, TOOL, .marks = "--args -args" },
	{ "perf",
	  open_manager,
	  { "eoprFCcGt", "event output pid repeat call-graph" },
	  TOOL,
	  .verbs = "stat record trace" },
	{ "cross-env", .open = open_environment },
	{ "dotenv dotenvx env-cmd", open_dotenv, .valued = { "efvc", "file env-file env" } },
	{ "direnv", open_command, TOOL, .verbs = "exec", .skips = 1 },
	{ "rustup", open_command, TOOL, .verbs = "run", .skips = 1 },
	{ "sops", open_joined, TOOL, .verbs = "exec-env exec-file", .skips = 1 },
	{ "aws-vault chamber nvm", open_manager, TOOL, .verbs = "exec", .skips = 1 },
	{ "watch", open_joined, .valued = { "nq", "interval equexit" } },
	{ "xargs",
	  open_xargs,
	  { "adEILnPs", "arg-file delimiter max-args max-procs max-chars" },
	  PLAIN },
	{ "parallel", open_parallel, .valued = { "jnNIaSP", "jobs" } },
	{ "find", open_find, TOOL },
	{ "fd fdfind",
	  open_fd,
	  { "etEdSjo", "extension type exclude max-depth size threads" },
	  TOOL,
	  .marks = "-x -X --exec --exec-batch" },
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
	{ "npx bunx uvx pnpx corepack",
	  open_runner,
	  { "pcw", "package call with from python" },
	  .script = { "c", "call" } },
	/* For these, `run` names a script and not a program. */
	{ "npm pnpm yarn bun composer cabal",
	  open_manager,
	  { "pwCFc", "package prefix workspace dir cwd filter call" },
	  TOOL,
	  .script = { "c", "call" },
	  .verbs = "exec dlx x" },
	{ "uv poetry pipenv pdm hatch rye pipx bundle conda mamba micromamba pixi mise rtx asdf rbenv "
	  "pyenv nodenv goenv jenv fnm volta opam stack devbox op doppler infisical",
	  open_manager,
	  { "pnwCe",
	    "package with with-requirements with-editable project directory python name prefix cwd "
	    "extra group only-group env-file index spec node using switch environment config" },
	  TOOL,
	  .verbs = "exec run x" },
};

bool wrappers_include(const char *program)
{
	const struct wrapper *w = FIND_ROW(wrappers, program);
	return w && w->kind != WRAPPER_TOOL;
}

struct starts wrappers_open(const struct run *run, const struct arg *input)
{
	struct opening o = { run, run->arena, input, .wrapper = FIND_ROW(wrappers, run->program) };
	if (!o.wrapper) {
		static const struct wrapper unknown = { TOOL };
		o.wrapper = &unknown;
		if (run->args.count > 2 && !programs_know(run->program))
			open_dashed(&o);
		return o.starts;
	}
	o.options = run_options(run, o.wrapper->valued, true);
	if (o.wrapper->verbs) {
		if (!among(o.wrapper->verbs, options_operand(&o.options, 0)))
			return o.starts;
		opening_skip_verb(&o);
	}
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
