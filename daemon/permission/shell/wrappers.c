/* The table of wrappers. */
#include "daemon/permission/shell/unwrap.h"

#include "daemon/format/name_index.h"
#include "daemon/permission/shell/programs.h"

#define PLAIN .kind = WRAPPER_PLAIN
#define TOOL .kind = WRAPPER_TOOL
#define INTERPRETER .kind = WRAPPER_INTERPRETER

static const struct wrapper wrappers[] = {
	{ "git", unwrap_git, TOOL },
	{ "hub", unwrap_hub, TOOL },
	{ "git-*", unwrap_dashed_git, TOOL },
	{ "sh bash dash ash ksh mksh zsh rbash", unwrap_shell, PLAIN },
	{ "pwsh powershell", .unwrap = unwrap_powershell },
	{ "fish csh tcsh nu xonsh elvish", .unwrap = unwrap_foreign_shell },
	{ "eval", unwrap_eval, PLAIN, .same_shell = true },
	{ "source .", unwrap_source, .same_shell = true },
	{ "trap", unwrap_trap, PLAIN, .idle = { "lp", NULL } },
	{ "alias", unwrap_alias, TOOL },
	{ "hash", unwrap_hash, TOOL },
	{ "command builtin", unwrap_command, PLAIN, .idle = { "vV", NULL }, .same_shell = true },
	{ "exec", unwrap_command, { "a", NULL }, PLAIN },
	{ "env",
	  unwrap_environment,
	  { "uCSa", "unset chdir split-string argv0" },
	  PLAIN,
	  .directory = { "C", "chdir" },
	  .script = { "S", "split-string" } },
	{ "sudo doas run0 pkexec",
	  unwrap_environment,
	  { "ugCDhpRrTtU",
	    "user group close-from chdir host prompt chroot role type command-timeout" },
	  .idle = { "lveV", "list validate edit" },
	  .directory = { "D", "chdir" } },
	{ "su runuser sg script",
	  unwrap_user_shell,
	  { "cgGsuw", "command session-command group supp-group shell user" },
	  .script = { "c", "command session-command" } },
	{ "timeout gtimeout", unwrap_command, { "ks", "kill-after signal" }, PLAIN, .skips = 1 },
	{ "nice", unwrap_command, { "n", "adjustment" }, PLAIN },
	{ "ionice", unwrap_command, { "cn", "class classdata" }, PLAIN, .idle = { "pPu", NULL } },
	{ "chrt taskset", unwrap_command, PLAIN, .skips = 1, .idle = { "p", "pid" } },
	{ "stdbuf", unwrap_command, { "ioe", "input output error" }, PLAIN },
	{ "nohup setsid", unwrap_command, PLAIN },
	{ "busybox toybox shx unbuffer chronic fakeroot eatmydata ccache valgrind prlimit caffeinate "
	  "dbus-run-session proxychains* torsocks noglob sccache distcc ssh-agent catchsegv linux32 "
	  "linux64 nocache tsocks gamemoderun heaptrack dumb-init catatonit firejail "
	  "systemd-inhibit systemd-cat with-contenv scan-build intercept-build",
	  .unwrap = unwrap_command },
	{ "time", unwrap_command, .valued = { "fo", "format output" } },
	{ "flock",
	  unwrap_command,
	  { "wEc", "timeout wait conflict-exit-code command" },
	  .skips = 1,
	  .script = { "c", "command" } },
	{ "chroot setarch faketime gosu su-exec setuidgid envdir envuidgid setlock",
	  unwrap_command,
	  { NULL, "userspec groups" },
	  .skips = 1 },
	{ "strace ltrace", unwrap_command, .valued = { "abeEIoOpPsSuX", "output" } },
	{ "unshare",
	  unwrap_command,
	  { "SGRw", "setuid setgid root wd propagation" },
	  .directory = { "w", "wd" } },
	{ "nsenter setpriv", unwrap_command, .valued = { "tSG", "target reuid regid groups" } },
	{ "systemd-run", unwrap_command, .valued = { "upE", "unit property setenv" } },
	{ "xvfb-run", unwrap_command, .valued = { "efnpsw", "server-args server-num error-file" } },
	{ "tini", unwrap_command, .valued = { "pe", NULL } },
	{ "chpst", unwrap_command, .valued = { "uUbe/nlLmdopfc", NULL } },
	{ "sshpass", unwrap_command, .valued = { "pfdP", NULL } },
	{ "rlwrap", unwrap_command, .valued = { "bCDefgHlMOPqsStwz", NULL } },
	{ "numactl", unwrap_command,
	  .valued = { "imNCp", "interleave membind cpunodebind physcpubind" } },
	{ "cpulimit", unwrap_command, .valued = { "lpec", "limit pid exe cpu" } },
	{ "proot", unwrap_command, .valued = { "rbmqwkiRS", "rootfs bind mount" } },
	{ "retry", unwrap_command, .valued = { "tdu", "times delay until" } },
	{ "entr", .unwrap = unwrap_joined },
	{ "watchexec", unwrap_joined,
	  .valued = { "wefidsE", "watch exts filter ignore debounce shell" } },
	{ "screen", unwrap_command, { "ScehpTt", NULL }, TOOL, .idle = { "rRxXlvQ", NULL } },
	{ "tmux",
	  unwrap_terminal,
	  { "LSfcstnexyFlp", NULL },
	  TOOL,
	  .verbs = "new new-session neww new-window splitw split-window run run-shell send "
		   "send-keys" },
	{ "at batch", unwrap_input, .valued = { "fqt", NULL }, .idle = { "flrdc", NULL } },
	{ "hyperfine concurrently", unwrap_scripts,
	  .valued = { "wrmMnS",
		      "warmup runs min-runs max-runs names command-name shell export-json "
		      "export-csv export-markdown" } },
	{ "nodemon", unwrap_option, { "x", "exec" }, TOOL, .script = { "x", "exec" } },
	{ "nix-shell", unwrap_option, { NULL, "run command" }, .script = { NULL, "run command" } },
	{ "nix", unwrap_marked, TOOL, .marks = "-c --command" },
	{ "gdb", unwrap_marked, TOOL, .marks = "--args -args" },
	{ "perf",
	  unwrap_manager,
	  { "eoprFCcGt", "event output pid repeat call-graph" },
	  TOOL,
	  .verbs = "stat record trace" },
	{ "cross-env", .unwrap = unwrap_environment },
	{ "dotenv dotenvx env-cmd", unwrap_dotenv, .valued = { "efvc", "file env-file env" } },
	{ "direnv", unwrap_command, TOOL, .verbs = "exec", .skips = 1 },
	{ "rustup", unwrap_command, TOOL, .verbs = "run", .skips = 1 },
	{ "sops", unwrap_joined, TOOL, .verbs = "exec-env exec-file", .skips = 1 },
	{ "aws-vault chamber nvm", unwrap_manager, TOOL, .verbs = "exec", .skips = 1 },
	{ "watch", unwrap_joined, .valued = { "nq", "interval equexit" } },
	{ "xargs",
	  unwrap_xargs,
	  { "adEILnPs", "arg-file delimiter max-args max-procs max-chars" },
	  PLAIN },
	{ "parallel", unwrap_parallel, .valued = { "jnNIaSP", "jobs" } },
	{ "find", unwrap_find, TOOL },
	{ "fd fdfind",
	  unwrap_fd,
	  { "etEdSjo", "extension type exclude max-depth size threads" },
	  TOOL,
	  .marks = "-x -X --exec --exec-batch" },
	{ "python python2* python3* pypy*",
	  unwrap_interpreter,
	  { "cmWX", NULL },
	  INTERPRETER,
	  .script = { "c", NULL } },
	{ "perl ruby node nodejs deno lua julia Rscript tclsh",
	  unwrap_interpreter,
	  { "eEIr", "eval require" },
	  INTERPRETER,
	  .script = { "eEp", "eval print" } },
	{ "php", unwrap_interpreter, { "rd", NULL }, INTERPRETER, .script = { "r", NULL } },
	{ "npx bunx uvx pnpx corepack",
	  unwrap_runner,
	  { "pcw", "package call with from python" },
	  .script = { "c", "call" } },
	/* For these, `run` names a script and not a program. */
	{ "npm pnpm yarn bun composer cabal",
	  unwrap_manager,
	  { "pwCFc", "package prefix workspace dir cwd filter call" },
	  TOOL,
	  .script = { "c", "call" },
	  .verbs = "exec dlx x" },
	{ "uv poetry pipenv pdm hatch rye pipx bundle conda mamba micromamba pixi mise rtx asdf rbenv "
	  "pyenv nodenv goenv jenv fnm volta opam stack devbox op doppler infisical",
	  unwrap_manager,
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

struct starts wrappers_unwrap(const struct run *run, const struct arg *input)
{
	struct unwrap u = { run, run->arena, input, .wrapper = FIND_ROW(wrappers, run->program) };
	if (!u.wrapper) {
		static const struct wrapper unknown = { TOOL };
		u.wrapper = &unknown;
		if (run->args.count > 2 && !programs_know(run->program))
			unwrap_dashed(&u);
		return u.starts;
	}
	u.options = run_options(run, u.wrapper->valued, true);
	if (u.wrapper->verbs) {
		if (!among(u.wrapper->verbs, options_operand(&u.options, 0)))
			return u.starts;
		unwrap_skip_verb(&u);
	}
	u.starts.nothing_else = u.wrapper->kind == WRAPPER_PLAIN;
	if (options_find(&u.options, u.wrapper->idle))
		return u.starts;
	const struct flag *directory = options_find(&u.options, u.wrapper->directory);
	u.directory = directory ? directory->value.text : NULL;
	if (u.options.unclear && u.wrapper->kind <= WRAPPER_PLAIN)
		unwrap_add(&u, START_UNCLEAR);
	u.wrapper->unwrap(&u);
	return u.starts;
}
