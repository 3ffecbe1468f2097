/* The report of `zuno debug sandbox`. */
#include "daemon/process/sandbox_report.h"

#include "common/mem.h"
#include "daemon/process/launch.h"

#include <sys/stat.h>

enum { TRIAL_TIMEOUT_MS = 30000 };

struct diagnosis {
	struct authority *authority;
	void (*done)(void *data, json_object *take_report);
	void *data;
};

static json_object *launcher_json(const struct probe *p)
{
	if (!p->launcher.path)
		return NULL;
	json_object *launcher = json_strings("path", p->launcher.path);
	AUTO(mem) char *mode = xformat("%04o", p->launcher.mode & ALLPERMS);
	json_set_int(launcher, "uid", p->launcher.uid);
	json_set_int(launcher, "gid", p->launcher.gid);
	json_set_str(launcher, "mode", mode);
	json_set(launcher, "device", json_object_new_uint64(p->launcher.device));
	json_set(launcher, "inode", json_object_new_uint64(p->launcher.inode));
	json_set_bool(launcher, "rootOwned", p->launcher.uid == 0);
	json_set_bool(launcher, "groupOrWorldWritable", p->launcher.mode & (S_IWGRP | S_IWOTH));
	json_set_bool(launcher, "specialPermissions",
		      p->launcher.mode & (S_ISUID | S_ISGID | S_ISVTX));
	json_set_bool(launcher, "fileCapabilities", p->launcher.file_capabilities);
	return launcher;
}

static void add_check(json_object *checks, const char *name, const char *status, const char *detail)
{
	json_push(checks, json_strings("name", name, "status", status, "detail", detail));
}

static json_object *checks_json(const struct authority *a, const char *trial_problem)
{
	const struct probe *p = &a->probe;
	json_object *checks = json_object_new_array();
	bool probed = p->checks.count > 0;
	bool invalid = p->status == PROBE_INVALID_POLICY || (!probed && a->resolution.refusal);
	add_check(checks, "configuration", invalid ? "failed" : "passed",
		  invalid ? a->resolution.cause : "the configured paths are valid");
	for (size_t i = 0; i + 2 < p->checks.count; i += 3)
		add_check(checks, p->checks.items[i], p->checks.items[i + 1],
			  p->checks.items[i + 2]);
	if (!probed)
		add_check(checks, "confinement", "skipped",
			  invalid ? "there is no valid policy to try"
				  : "native execution skips launcher trust and the self-test");
	if (a->resolution.refusal)
		add_check(checks, "execution", "skipped", "no backend may run this request");
	else
		add_check(checks, "execution", trial_problem ? "failed" : "passed",
			  trial_problem ?: "/usr/bin/true ran on the selected backend");
	return checks;
}

static json_object *report_json(const struct authority *a, const char *trial_problem)
{
	const struct resolution *r = &a->resolution;
	bool runs = !r->refusal && !trial_problem;
	bool as_requested = r->kind == RESOLUTION_CONFINED || r->kind == RESOLUTION_EXPLICIT_NATIVE;
	bool bypass = resolution_is_native(r) && r->kind != RESOLUTION_UNAVAILABLE_FALLBACK;
	const char *unenforced =
		as_requested ? NULL
			     : "the native backend is selected, so the requested confinement is "
			       "recorded but not enforced";

	json_object *report = resolution_json(r);
	json_set_str(report, "agent", a->contract->name);
	json_set_str(report, "workspace", a->policy.confinement.workspace);
	json_set_bool(report, "fallbackEligible", r->fallback_eligible);
	json_set_bool(report, "ready", runs && as_requested);
	json_set_bool(report, "executionReady", runs);
	json_set_bool(report, "nativeExecutionBypass", bypass);
	json_set_bool(report, "mayOfferNative", r->may_offer_native);
	json_set_bool(report, "loopback", a->policy.confinement.loopback);
	json_set(report, "allowedDomains", json_from_strv(&a->policy.confinement.allowed_domains));
	json_set(report, "writableRoots", json_from_strv(&a->policy.confinement.writable));
	json_set(report, "protectedPaths", json_from_strv(&a->policy.confinement.protected));
	json_set(report, "hiddenPaths", json_from_strv(&a->policy.confinement.hidden));
	json_set_str(report, "error", r->refusal ?: trial_problem ?: r->cause ?: unenforced);
	json_set(report, "remedies", json_from_strv(&r->remedies));
	json_set(report, "capabilities", json_from_strv(&a->probe.capabilities));
	json_set(report, "launcher", launcher_json(&a->probe));
	json_set(report, "checks", checks_json(a, trial_problem));
	return report;
}

static void trial_on_exit(void *data, const struct outcome *o, UNUSED const char *said)
{
	AUTO(mem) struct diagnosis *d = data;
	AUTO(authority) struct authority *a = d->authority;
	bool passed = o->kind == OUTCOME_EXITED && o->code == 0;
	const char *problem = passed ? NULL : o->reason ?: "/usr/bin/true did not succeed";
	d->done(d->data, report_json(a, problem));
}

json_object *diagnosis_start(struct authority *a,
			     void (*done)(void *data, json_object *take_report), void *data)
{
	static const struct launch_ops ops = { .on_exit = trial_on_exit };
	AUTO(mem) struct diagnosis *d = NEW(struct diagnosis);
	AUTO(strv) struct strv argv = { 0 };
	strv_add(&argv, "/usr/bin/true");
	struct launch trial = { .argv = &argv,
				.stdio = STDIO_MERGED,
				.timeout_ms = TRIAL_TIMEOUT_MS };
	struct err e;
	if (!launch_start(a, &verdict_own_program, &trial, &ops, d, &e))
		return report_json(a, e.msg);
	*TAKE(d, NULL) = (struct diagnosis){ authority_ref(a), done, data };
	return NULL;
}
