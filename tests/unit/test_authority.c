/* What a subagent inherits, and what is launched. The native backend keeps these tests clear of the
 * broker. */
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/call/approval.h"
#include "daemon/process/launch.h"
#include "daemon/sandbox/policy.h"
#include "tests/unit/unit.h"

#include <uv.h>

static void keep(void *data, struct authority *take_a, const struct err *e)
{
	ck_assert_msg(take_a, "%s", e ? e->msg : "");
	*(struct authority **)data = take_a;
}

/* `sandbox` holds more members for that key of the configuration. */
static struct authority *load(const char *directory, const char *agent, const char *sandbox,
			      struct authority *parent)
{
	if (!host.dirs.home) {
		env_set(&host.env, "HOME", unit_scratch());
		dirs_init(&host.dirs, &host.env);
	}
	AUTO(mem) char *workspace = path_join(host.dirs.home, directory);
	AUTO(mem) char *config = xformat("{\"sandbox\": {\"backend\": \"native\", %s}}", sandbox);
	AUTO(invocation) struct invocation *i = NULL;
	struct err e;
	env_set(&host.env, "ZUNO_CONFIG_CONTENT", config);
	ck_assert(file_make_dirs(workspace, 0700, &e) && invocation_new(workspace, NULL, &i, &e));
	struct authority *a = NULL;
	authority_load(&(struct authority_request){ .invocation = i,
						    .session = parent ? "ses_child" : "ses_parent",
						    .agent = agent,
						    .parent = parent },
		       keep, &a);
	ck_assert_ptr_null(a);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	ck_assert_ptr_nonnull(a);
	return a;
}

static enum path_access_kind reach_of(const struct authority *a, const char *name)
{
	AUTO(mem) char *path = path_join(host.dirs.home, name);
	return policy_access(&a->policy, path).kind;
}

#define FULL "\"mode\": \"danger-full-access\""

TEST(the_child_of_a_read_only_agent_writes_nothing)
{
	AUTO(authority) struct authority *parent = load("work", "plan", FULL, NULL);
	AUTO(authority) struct authority *child = load("work", "build", FULL, parent);
	AUTO(authority) struct authority *alone = load("work", "build", FULL, NULL);
	ck_assert_int_eq(reach_of(alone, "work/file"), PATH_WRITABLE);
	ck_assert_int_eq(alone->gate.mode, PERMISSION_ALLOW_ALL);
	ck_assert_int_eq(reach_of(child, "work/file"), PATH_READ_ONLY);
	ck_assert_int_eq(child->gate.mode, PERMISSION_STANDARD);
	ck_assert(child->gate.read_only && !child->policy.confinement.writable.count &&
		  !child->policy.confinement.network);
	ck_assert_ptr_eq(child->gate.parent, &parent->gate);
}

TEST(a_child_gains_nothing_from_a_looser_configuration)
{
	AUTO(authority)
	struct authority *parent = load("work", "build", "\"hiddenPaths\": [\"secrets\"]", NULL);
	AUTO(authority)
	struct authority *child =
		load("work", "general",
		     "\"network\": \"allow\", \"loopback\": true, \"writableRoots\": "
		     "[\"~\"], \"allowedDomains\": [\"example.org\"]",
		     parent);
	ck_assert_int_eq(reach_of(child, "work/file"), PATH_WRITABLE);
	ck_assert_int_eq(reach_of(child, "work/secrets/key"), PATH_HIDDEN);
	ck_assert_int_eq(reach_of(child, "file"), PATH_OUTSIDE);
	ck_assert(!child->policy.confinement.network && !child->policy.confinement.loopback);
	ck_assert_uint_eq(child->policy.confinement.allowed_domains.count, 0);
	ck_assert_str_eq(child->policy.confinement.session, "ses_parent");
}

TEST(a_child_cannot_write_a_workspace_that_its_parent_cannot)
{
	AUTO(authority) struct authority *parent = load("work", "build", "", NULL);
	AUTO(authority) struct authority *child = load("other", "general", "", parent);
	ck_assert_int_eq(reach_of(child, "other/file"), PATH_OUTSIDE);
}

TEST(only_a_verdict_that_is_admitted_launches_anything)
{
	AUTO(authority) struct authority *a = load("app", "build", "\"loopback\": false", NULL);
	struct verdict refused[] = { { 0 },
				     { .action = ACTION_ALLOW },
				     { .action = ACTION_ASK },
				     { .admitted = true },
				     { .action = ACTION_DENY, .admitted = true } };
	ck_assert(verdict_denies(&refused[0]));
	ck_assert(!approval_admit(&(struct approval){ .verdict = &refused[0] }));
	for (size_t i = 0; i < COUNT(refused); i++) {
		struct err e;
		ck_assert_ptr_null(
			launch_start(a, &refused[i], &(struct launch){ 0 }, NULL, NULL, &e));
		ck_assert_int_eq(e.kind, ERR_DENIED);
	}
}
