/* Proving that this host confines a command, or finding out why it does not. */
#include "broker/linux/probe.h"

#include "broker/base/landlock.h"
#include "broker/linux/child.h"
#include "broker/linux/launcher.h"
#include "broker/linux/remedy.h"
#include "broker/linux/socket_isolation.h"
#include "broker/linux/survey.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <sys/utsname.h>

#define TRIAL_PROGRAM "/usr/bin/true"

enum { TRIAL_MS_MAX = 30 * 1000 };

enum check {
	CHECK_POLICY,
	CHECK_PLATFORM,
	CHECK_LAUNCHER,
	CHECK_TRUST,
	CHECK_OPTIONS,
	CHECK_NAMESPACES,
	CHECK_NETWORK,
	CHECK_MOUNTS,
	CHECK_EXECUTION,
	CHECK_COUNT,
};

static const struct {
	const char *name, *proves;
} checks[CHECK_COUNT] = {
	{ "policy", "every path of the policy can be enforced" },
	{ "platform", "Linux on a supported architecture" },
	{ "launcher_discovery", "bubblewrap is at a fixed system path" },
	{ "launcher_trust", "only root can change the launcher or any directory above it" },
	{ "launcher_capabilities", "bubblewrap has every required option" },
	{ "namespaces", "user, mount, PID, UTS and IPC namespaces can be made" },
	{ "network_namespace", "a network namespace can be made" },
	{ "mounts", "a fresh /proc and /dev can be mounted, and user namespaces disabled" },
	{ "execution_self_test", TRIAL_PROGRAM " ran in a sandbox, with no capabilities, "
					       "no_new_privs and the seccomp filter" },
};

/* What bubblewrap is tried with after a failure, to find the step that the host refuses. */
static const struct step {
	enum check check;
	char *options[16];
} steps[] = {
	{ CHECK_NAMESPACES, { "--unshare-pid", "--unshare-uts", "--unshare-ipc" } },
	{ CHECK_NETWORK, { "--unshare-net" } },
	{ CHECK_MOUNTS,
	  { "--unshare-pid", "--disable-userns", "--assert-userns-disabled", "--proc", "/proc",
	    "--dev", "/dev" } },
};

static const char *const required_options[] = {
	"--unshare-user",
	"--unshare-pid",
	"--unshare-uts",
	"--unshare-ipc",
	"--unshare-net",
	"--disable-userns",
	"--assert-userns-disabled",
	"--cap-drop",
	"--die-with-parent",
	"--new-session",
	"--as-pid-1",
	"--ro-bind-data",
	"--remount-ro",
	"--perms",
	"--size",
};

/* Every check before `failed` has passed, and none after it was reached. */
static void record(struct probe *p, enum probe_status status, enum check failed, bool network)
{
	p->status = status;
	for (enum check i = 0; i < CHECK_COUNT; i++) {
		const char *result = "passed", *detail = checks[i].proves;
		if (i == failed) {
			result = "failed";
			detail = p->error;
		} else if (i > failed || (i == CHECK_NETWORK && network)) {
			result = "skipped";
			detail = i > failed ? "an earlier check failed" : "the network is allowed";
		}
		strv_add(&p->checks, checks[i].name);
		strv_add(&p->checks, result);
		strv_add(&p->checks, detail);
	}
}

/* WSL2 spells the name in lower case. */
static bool is_wsl1(const struct utsname *host)
{
	AUTO(buf) struct buf kernel = { 0 };
	struct err ignored;
	buf_add_str(&kernel, host->release);
	file_read("/proc/sys/kernel/osrelease", 4096, &kernel, &ignored);
	file_read("/proc/version", 4096, &kernel, &ignored);
	return strstr(buf_str(&kernel), "-Microsoft");
}

static enum probe_status check_platform(struct probe *p)
{
	struct utsname host;
	uname(&host);
	if (is_wsl1(&host)) {
		p->error = xstrdup("WSL1 is unsupported: it has no Linux namespaces or seccomp");
		strv_add(&p->remedies, "Convert the distribution to WSL2, from Windows: `wsl "
				       "--set-version DISTRIBUTION 2`.");
		return PROBE_WSL1;
	}
	if (sizeof(void *) != 8 ||
	    !(str_eq(host.machine, "x86_64") || str_eq(host.machine, "aarch64"))) {
		p->error = xformat("the sandbox has no seccomp policy for the architecture `%s`",
				   host.machine);
		strv_add(&p->remedies, "Run a 64-bit Zuno on an x86-64 or aarch64 host.");
		return PROBE_UNSUPPORTED_ARCHITECTURE;
	}
	return PROBE_READY;
}

/* The trial is of the host, and its result serves every policy; each command's sandbox checks its
 * own mounts. So it keeps one hidden path at most, and none that a running command could move. */
void probe_make_trial(struct prepared_command *trial)
{
	struct sandbox_policy *p = &trial->policy;
	if (p->workspace)
		strv_add_once(&p->writable, p->workspace);
	for (size_t i = p->hidden.count; i-- > 0;) {
		bool kept = i == 0;
		STRV_EACH (root, &p->writable)
			kept = kept && !path_within(p->hidden.items[i], root);
		if (!kept)
			strv_remove(&p->hidden, i);
	}
	struct strv *const lists[] = { &p->writable, &p->protected, &p->links,
				       &p->exposed,  &p->aliases,   &p->caches };
	for (size_t i = 0; i < COUNT(lists); i++)
		drop_strv(lists[i]);
	if (p->workspace && p->mode == SANDBOX_WORKSPACE_WRITE)
		strv_add(&p->writable, p->workspace);
	strv_add(&trial->argv, TRIAL_PROGRAM);
	trial->directory = xstrdup("/");
	trial->timeout_ms = TRIAL_MS_MAX;
}

static bool run_launcher(const struct probe *p, char *const *options, struct buf *output)
{
	return child_run((struct child_spec){ .launcher = p->launcher.path,
					      .options = options,
					      .channel = -1,
					      .control = -1 },
			 output);
}

static const char *first_line(struct buf *output)
{
	buf_cut(output, strcspn(buf_str(output), "\n"));
	return output->size ? output->data : "no message";
}

static enum probe_status check_options(struct probe *p)
{
	AUTO(buf) struct buf help = { 0 };
	AUTO(buf) struct buf version = { 0 };
	AUTO(strv) struct strv missing = { 0 };
	if (!run_launcher(p, (char *const[]){ "--help", NULL }, &help)) {
		p->error = xformat("%s --help failed: %s", p->launcher.path, first_line(&help));
		strv_add(&p->remedies,
			 strstr(p->error, strerror(EMFILE))
				 ? "End some commands, or raise the hard limit on open files."
				 : "Reinstall bubblewrap.");
		return PROBE_INTERNAL;
	}
	for (size_t i = 0; i < COUNT(required_options); i++)
		if (!strstr(buf_str(&help), required_options[i]))
			strv_add(&missing, required_options[i]);
	if (!missing.count)
		return PROBE_READY;
	run_launcher(p, (char *const[]){ "--version", NULL }, &version);
	AUTO(mem) char *names = strv_join(&missing, ", ");
	p->error = xformat("%s (%s) lacks the required %s; bubblewrap 0.8.0 or newer is needed",
			   p->launcher.path, first_line(&version), names);
	strv_add(&p->remedies, "Upgrade bubblewrap to 0.8.0 or newer. Debian 12 and Ubuntu 24.04 "
			       "have it; Ubuntu 22.04 has only 0.6.");
	return PROBE_MISSING_CAPABILITY;
}

static enum probe_status try_step(struct probe *p, const struct step *step)
{
	AUTO(strv) struct strv argv = { 0 };
	AUTO(buf) struct buf output = { 0 };
	strv_extend(&argv, (char *const[]){ "--unshare-user", "--die-with-parent", "--ro-bind", "/",
					    "/", NULL });
	strv_extend(&argv, step->options);
	strv_extend(&argv, (char *const[]){ "--", TRIAL_PROGRAM, NULL });
	if (run_launcher(p, argv.items, &output))
		return PROBE_READY;
	bool refused = remedy_find(buf_str(&output), &p->remedies);
	p->error = xformat("%s: %s",
			   refused ? "this host does not let bubblewrap build the sandbox"
				   : "bubblewrap failed",
			   first_line(&output));
	return refused ? PROBE_DEPLOYMENT : PROBE_INTERNAL;
}

static void diagnose(struct probe *p, bool network, const struct outcome *trial)
{
	enum check failed = CHECK_OPTIONS;
	enum probe_status status = check_options(p);
	for (size_t i = 0; status == PROBE_READY && i < COUNT(steps); i++) {
		failed = steps[i].check;
		if (failed != CHECK_NETWORK || !network)
			status = try_step(p, &steps[i]);
	}
	if (status == PROBE_READY) {
		status = PROBE_INTERNAL;
		failed = CHECK_EXECUTION;
		p->error = trial->reason ? xstrdup(trial->reason)
					 : xformat(TRIAL_PROGRAM " failed in the sandbox (%u)",
						   trial->code);
	}
	record(p, status, failed, network);
}

static void list_capabilities(struct strv *names)
{
	static const char *const isolations[] = {
		[SOCKETS_PAIRS_ONLY] = "unix_socket_pairs_only",
		[SOCKETS_SUPERVISED] = "unix_sockets_supervised",
		[SOCKETS_LANDLOCK] = "unix_sockets_landlock",
	};
	strv_extend(names, (char *const[]){ "read_only", "workspace_write", "network_isolation",
					    "protected_paths", "hidden_paths", "seccomp",
					    "no_new_privs", "userns_disabled", NULL });
	strv_add(names, isolations[socket_isolation_best()]);
	if (landlock_limits_writes())
		strv_add(names, "landlock_write_list");
}

void probe_conclude(const struct sandbox_policy *policy, const char *refusal,
		    const struct outcome *trial, struct probe *p)
{
	AUTO(places) struct places places = { 0 };
	enum probe_status status;
	struct err e;
	/* The policy comes first, so that no fallback can hide a bad one behind an absent launcher.
	 */
	if (refusal || !survey(policy, &places, &e)) {
		p->error = xstrdup(refusal ?: e.msg);
		record(p, PROBE_INVALID_POLICY, CHECK_POLICY, false);
	} else if ((status = check_platform(p)) != PROBE_READY) {
		record(p, status, CHECK_PLATFORM, false);
	} else if ((status = launcher_find(p)) != PROBE_READY) {
		record(p, status, status == PROBE_NOT_FOUND ? CHECK_LAUNCHER : CHECK_TRUST, false);
	} else if (trial->kind != OUTCOME_EXITED || trial->code != 0) {
		diagnose(p, policy->network, trial);
	} else {
		record(p, PROBE_READY, CHECK_COUNT, policy->network);
		list_capabilities(&p->capabilities);
	}
}
