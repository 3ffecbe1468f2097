/* How a requested sandbox is provided, on every platform and for every state of the host. */
#include "daemon/sandbox/resolver.h"
#include "tests/unit/unit.h"

#define READ .mode = SANDBOX_READ_ONLY
#define WRITE .mode = SANDBOX_WORKSPACE_WRITE
#define FULL .mode = SANDBOX_FULL_ACCESS
#define PLAN .read_only_agent = true
#define NATIVE .backend = BACKEND_NATIVE
#define AUTOMATIC .backend = BACKEND_AUTO
#define FALL_BACK .on_unavailable = UNAVAILABLE_RUN

static struct resolution resolved(struct sandbox_request q, enum probe_status status)
{
	char *remedies[] = { "Repair the host.", NULL };
	struct probe probe = { .status = status,
			       .error = "the cause",
			       .remedies = { remedies, 1 } };
	struct resolution r;
	bool probed = resolver_needs_probe(&q) || status == PROBE_INVALID_POLICY;
	resolve(&q, probed ? &probe : NULL, &r);
	return r;
}

static void assert_says(const char *text, const char *part)
{
	ck_assert_msg(text && strstr(text, part), "no \"%s\" in: %s", part, text);
}

static const struct {
	struct sandbox_request request;
	enum probe_status host;
	const char *kind, *requested, *effective, *network;
} outcomes[] = {
#define CONFINED(mode, network) "confined", mode, mode, network
#define UNCONFINED(kind, mode) kind, mode, "danger-full-access", "allowed"
#define REFUSED(mode) NULL, mode, mode, "denied"
	{ { "linux", WRITE }, PROBE_READY, CONFINED("workspace-write", "denied") },
	{ { "linux", READ }, PROBE_READY, CONFINED("read-only", "denied") },
	{ { "linux", WRITE, .network = NETWORK_ALLOW },
	  PROBE_READY,
	  CONFINED("workspace-write", "allowed") },
	{ { "linux", WRITE, FALL_BACK }, PROBE_READY, CONFINED("workspace-write", "denied") },
	{ { "linux", WRITE, PLAN }, PROBE_READY, CONFINED("read-only", "denied") },
	{ { "linux", FULL, PLAN }, PROBE_READY, CONFINED("read-only", "denied") },
	{ { "linux", FULL }, PROBE_UNTRUSTED, UNCONFINED("explicit_native", "danger-full-access") },
	{ { "linux", FULL, NATIVE },
	  PROBE_READY,
	  UNCONFINED("explicit_native", "danger-full-access") },
	{ { "macos", FULL, AUTOMATIC },
	  PROBE_READY,
	  UNCONFINED("explicit_native", "danger-full-access") },
	{ { "linux", WRITE, NATIVE },
	  PROBE_UNTRUSTED,
	  UNCONFINED("trusted_native", "workspace-write") },
	{ { "linux", WRITE, NATIVE, PLAN },
	  PROBE_READY,
	  UNCONFINED("trusted_native", "read-only") },
	{ { "macos", READ, NATIVE, .constrained = true },
	  PROBE_READY,
	  UNCONFINED("trusted_native", "read-only") },
	{ { "linux", WRITE }, PROBE_NOT_FOUND, REFUSED("workspace-write") },
	{ { "linux", WRITE, AUTOMATIC, .on_unavailable = UNAVAILABLE_DENY },
	  PROBE_NOT_FOUND,
	  REFUSED("workspace-write") },
	{ { "linux", WRITE, FALL_BACK, .network = NETWORK_DENY },
	  PROBE_NOT_FOUND,
	  UNCONFINED("unavailable_fallback", "workspace-write") },
	{ { "linux", READ, FALL_BACK }, PROBE_NOT_FOUND, REFUSED("read-only") },
	{ { "linux", WRITE, FALL_BACK, PLAN }, PROBE_NOT_FOUND, REFUSED("read-only") },
	{ { "linux", FULL, FALL_BACK, PLAN }, PROBE_NOT_FOUND, REFUSED("read-only") },
	{ { "linux", WRITE, NATIVE }, PROBE_INVALID_POLICY, REFUSED("workspace-write") },
	{ { "linux", FULL, .network = NETWORK_DENY }, PROBE_READY, REFUSED("danger-full-access") },
	{ { "macos", WRITE }, PROBE_READY, UNCONFINED("platform_native", "workspace-write") },
	{ { "windows", WRITE, PLAN }, PROBE_READY, UNCONFINED("platform_native", "read-only") },
	{ { "macos", WRITE, .network = NETWORK_ALLOW },
	  PROBE_READY,
	  UNCONFINED("platform_native", "workspace-write") },
	{ { "macos", WRITE, AUTOMATIC }, PROBE_READY, REFUSED("workspace-write") },
	{ { "macos", WRITE, .on_unavailable = UNAVAILABLE_DENY },
	  PROBE_READY,
	  REFUSED("workspace-write") },
	{ { "windows", WRITE, .network = NETWORK_DENY }, PROBE_READY, REFUSED("workspace-write") },
	{ { "windows", WRITE, .constrained = true }, PROBE_READY, REFUSED("workspace-write") },
	{ { "macos", WRITE, FALL_BACK },
	  PROBE_READY,
	  UNCONFINED("unavailable_fallback", "workspace-write") },
	{ { "macos", READ, FALL_BACK }, PROBE_READY, REFUSED("read-only") },
	{ { "freebsd", WRITE }, PROBE_READY, REFUSED("workspace-write") },
};

TEST_ROWS(each_request_resolves_and_is_recorded, COUNT(outcomes))
{
	AUTO(resolution) struct resolution r = resolved(outcomes[_i].request, outcomes[_i].host);
	AUTO(json) json_object *record = resolution_json(&r);
	ck_assert_pstr_eq(json_str(record, "resolutionKind"), outcomes[_i].kind);
	ck_assert_str_eq(json_str(record, "requestedMode"), outcomes[_i].requested);
	ck_assert_str_eq(json_str(record, "effectiveMode"), outcomes[_i].effective);
	ck_assert_str_eq(json_str(record, "effectiveNetwork"), outcomes[_i].network);
	ck_assert_int_eq(r.refusal != NULL, outcomes[_i].kind == NULL);
	ck_assert_int_eq(r.warning != NULL, str_eq(outcomes[_i].kind, "unavailable_fallback"));
}

static const struct {
	enum probe_status status;
	const char *code;
	bool asks;
} failures[] = {
	{ PROBE_UNSUPPORTED_PLATFORM, "unsupported_platform", false },
	{ PROBE_UNSUPPORTED_ARCHITECTURE, "unsupported_architecture", true },
	{ PROBE_WSL1, "wsl1_unsupported", true },
	{ PROBE_NOT_FOUND, "bubblewrap_not_found", true },
	{ PROBE_MISSING_CAPABILITY, "missing_bubblewrap_capability", true },
	{ PROBE_DEPLOYMENT, "deployment_capability_unavailable", false },
	{ PROBE_UNTRUSTED, NULL, false },
	{ PROBE_INVALID_POLICY, NULL, false },
	{ PROBE_INTERNAL, NULL, false },
};

TEST_ROWS(only_a_typed_cause_falls_back, COUNT(failures))
{
	AUTO(resolution)
	struct resolution r = resolved((struct sandbox_request){ "linux", WRITE, FALL_BACK },
				       failures[_i].status);
	AUTO(json) json_object *record = resolution_json(&r);
	ck_assert_pstr_eq(json_str(json_at(record, "fallbackReason"), "code"), failures[_i].code);
	ck_assert_str_eq(json_str(record, "requestedNetwork"), "denied");
	ck_assert_int_eq(r.kind,
			 failures[_i].code ? RESOLUTION_UNAVAILABLE_FALLBACK : RESOLUTION_REFUSED);
	assert_says(r.warning ?: r.refusal, "the cause");
	ck_assert_msg(!r.refusal || !strstr(r.refusal, "native"), "a fault is offered a way round");
}

TEST_ROWS(the_question_is_offered_only_where_the_host_cannot_confine, COUNT(failures))
{
	static const struct sandbox_request open[] = { { "linux", WRITE },
						       { "linux", WRITE, PLAN } };
	static const struct sandbox_request decided[] = {
		{ "linux", WRITE, AUTOMATIC },
		{ "linux", READ, FALL_BACK },
		{ "linux", WRITE, .on_unavailable = UNAVAILABLE_DENY },
		{ "linux", WRITE, .network = NETWORK_DENY },
		{ "linux", WRITE, .constrained = true },
	};
	for (size_t i = 0; i < COUNT(open); i++) {
		AUTO(resolution) struct resolution r = resolved(open[i], failures[_i].status);
		ck_assert_int_eq(r.may_offer_native, failures[_i].asks);
	}
	for (size_t i = 0; i < COUNT(decided); i++) {
		AUTO(resolution) struct resolution r = resolved(decided[i], failures[_i].status);
		ck_assert(!r.may_offer_native);
	}
}

TEST(a_write_capable_refusal_lists_every_remedy_and_its_layer)
{
	static const char *const parts[] = {
		"--sandbox-on-unavailable run-unconfined",
		"ZUNO_SANDBOX_ON_UNAVAILABLE=run-unconfined",
		"\"sandbox\": {\"onUnavailable\": \"run-unconfined\"}",
		"--sandbox-backend native",
		"ZUNO_SANDBOX_BACKEND=native",
		"--sandbox danger-full-access",
		"allow_all",
		"a project layer cannot",
		"None of these settings is confinement",
	};
	AUTO(resolution)
	struct resolution r =
		resolved((struct sandbox_request){ "macos", WRITE, AUTOMATIC }, PROBE_READY);
	ck_assert(str_after(
		r.refusal,
		"OS sandbox is not implemented for platform `macos`: macos has no confined "
		"sandbox backend, so the Shell tool cannot be registered under the requested "
		"`workspace-write` authority. "));
	ck_assert(r.fallback_eligible);
	for (size_t i = 0; i < COUNT(parts); i++)
		assert_says(r.refusal, parts[i]);
}

TEST(a_read_only_refusal_offers_the_native_backend_alone)
{
	AUTO(resolution)
	struct resolution r = resolved(
		(struct sandbox_request){ "windows", WRITE, AUTOMATIC, PLAN }, PROBE_READY);
	assert_says(r.refusal, "platform `windows`");
	assert_says(r.refusal, "never falls back");
	assert_says(r.refusal, "\"sandbox\": {\"backend\": \"native\"}");
	assert_says(r.refusal, "role boundary");
	ck_assert(!r.fallback_eligible);
	ck_assert(!strstr(r.refusal, "run-unconfined") && !strstr(r.refusal, "danger-full-access"));
}

TEST(a_refusal_opens_on_the_cause_and_puts_the_repair_first)
{
	AUTO(resolution)
	struct resolution r =
		resolved((struct sandbox_request){ "linux", WRITE }, PROBE_DEPLOYMENT);
	ck_assert(str_after(r.refusal, "the cause"));
	ck_assert_str_eq(r.remedies.items[0], "Repair the host.");
}

TEST(a_missing_probe_fails_closed)
{
	AUTO(resolution) struct resolution r;
	resolve(&(struct sandbox_request){ "linux", WRITE, FALL_BACK }, NULL, &r);
	ck_assert_int_eq(r.kind, RESOLUTION_REFUSED);
}

TEST(nothing_runs_natively_on_linux_unless_a_layer_chose_it)
{
	for (int round = 0; round < 5000; round++) {
		struct sandbox_request q = { "linux",	     unit_random(3), unit_random(3),
					     unit_random(3), unit_random(3), unit_random(2),
					     unit_random(2) };
		AUTO(resolution) struct resolution r = resolved(q, unit_random(PROBE_INTERNAL + 1));
		bool writes = !q.read_only_agent && q.mode != SANDBOX_READ_ONLY;
		bool chosen =
			q.backend == BACKEND_NATIVE || (writes && q.mode == SANDBOX_FULL_ACCESS);
		ck_assert(!(chosen && resolver_needs_probe(&q)));
		ck_assert(writes || r.requested_mode == SANDBOX_READ_ONLY);
		ck_assert(!resolution_is_native(&r) || chosen ||
			  (writes && q.on_unavailable == UNAVAILABLE_RUN));
	}
}
