/* Deciding, as a pure function, how a requested sandbox is provided. */
#include "daemon/sandbox/resolver.h"

#include "common/mem.h"

static const char *const mode_names[] = {
	[SANDBOX_READ_ONLY] = "read-only",
	[SANDBOX_WORKSPACE_WRITE] = "workspace-write",
	[SANDBOX_FULL_ACCESS] = "danger-full-access",
};

static const char *const kind_names[] = {
	[RESOLUTION_CONFINED] = "confined",
	[RESOLUTION_EXPLICIT_NATIVE] = "explicit_native",
	[RESOLUTION_TRUSTED_NATIVE] = "trusted_native",
	[RESOLUTION_PLATFORM_NATIVE] = "platform_native",
	[RESOLUTION_UNAVAILABLE_FALLBACK] = "unavailable_fallback",
};

/* A failure without a code is a fault, not a host that lacks confinement: nothing may hide it. */
static const struct {
	const char *code;
	bool offer_native;
} failures[PROBE_INTERNAL + 1] = {
	[PROBE_UNSUPPORTED_PLATFORM] = { "unsupported_platform", false },
	[PROBE_UNSUPPORTED_ARCHITECTURE] = { "unsupported_architecture", true },
	[PROBE_WSL1] = { "wsl1_unsupported", true },
	[PROBE_NOT_FOUND] = { "bubblewrap_not_found", true },
	[PROBE_MISSING_CAPABILITY] = { "missing_bubblewrap_capability", true },
	[PROBE_DEPLOYMENT] = { "deployment_capability_unavailable", false },
};

static const char remedy_fallback[] =
	"To run unconfined only while confinement is unavailable: `zuno --sandbox-on-unavailable "
	"run-unconfined`, ZUNO_SANDBOX_ON_UNAVAILABLE=run-unconfined, or \"sandbox\": "
	"{\"onUnavailable\": \"run-unconfined\"} in a trusted global, managed, environment, or CLI "
	"layer; a project layer cannot enable it.";
static const char remedy_native[] =
	"To run every agent's Shell natively and keep your permission mode: `zuno --sandbox-backend "
	"native`, ZUNO_SANDBOX_BACKEND=native, or \"sandbox\": {\"backend\": \"native\"} in a "
	"trusted layer; a project layer cannot select it.";
static const char remedy_full_access[] =
	"To run natively with no prompts: `zuno --sandbox danger-full-access`, or that sandbox.mode "
	"in a trusted layer; it additionally makes the effective permission mode allow_all.";

const char *sandbox_mode_name(enum sandbox_mode mode)
{
	return mode_names[mode];
}

bool sandbox_mode_parse(const char *name, enum sandbox_mode *out)
{
	for (size_t mode = 0; mode < COUNT(mode_names); mode++)
		if (str_eq(name, mode_names[mode])) {
			*out = mode;
			return true;
		}
	return false;
}

enum sandbox_mode resolver_mode(const struct sandbox_request *q)
{
	return q->read_only_agent ? SANDBOX_READ_ONLY : q->mode;
}

bool resolver_network(const struct sandbox_request *q)
{
	return q->network ? q->network == NETWORK_ALLOW : resolver_mode(q) == SANDBOX_FULL_ACCESS;
}

static bool is_linux(const struct sandbox_request *q)
{
	return str_eq(q->platform, "linux");
}

static bool contradicts_itself(const struct sandbox_request *q)
{
	return q->mode == SANDBOX_FULL_ACCESS && q->network == NETWORK_DENY;
}

/* Whether no layer has said anything that asks for confinement, or for doing without it. */
static bool left_open(const struct sandbox_request *q)
{
	return !q->backend && !q->on_unavailable && q->network != NETWORK_DENY && !q->constrained;
}

/* The backend that the request selects before anything is known of the host. */
static enum resolution_kind selection(const struct sandbox_request *q)
{
	if (resolver_mode(q) == SANDBOX_FULL_ACCESS)
		return RESOLUTION_EXPLICIT_NATIVE;
	if (q->backend == BACKEND_NATIVE)
		return RESOLUTION_TRUSTED_NATIVE;
	if (left_open(q) && (str_eq(q->platform, "macos") || str_eq(q->platform, "windows")))
		return RESOLUTION_PLATFORM_NATIVE;
	return RESOLUTION_CONFINED;
}

bool resolver_needs_probe(const struct sandbox_request *q)
{
	return is_linux(q) && !contradicts_itself(q) && selection(q) == RESOLUTION_CONFINED;
}

/* Takes the cause and remedies from r. `detail` follows the cause as it is. */
static void refuse(struct resolution *r, const char *detail, const char *closing)
{
	struct buf text = { 0 };
	buf_printf(&text, "%s%s", r->cause, detail);
	STRV_EACH (remedy, &r->remedies)
		buf_printf(&text, "\n- %s", remedy);
	buf_add_str(&text, closing);
	r->kind = RESOLUTION_REFUSED;
	r->refusal = buf_take(&text);
}

static void refuse_unavailable(const struct sandbox_request *q, struct resolution *r)
{
	AUTO(buf) struct buf detail = { 0 };
	if (is_linux(q))
		buf_add_str(&detail, "\nThis host cannot confine commands");
	else
		buf_printf(&detail, ": %s has no confined sandbox backend", q->platform);
	buf_printf(&detail,
		   ", so the Shell tool cannot be registered under the requested `%s` authority. ",
		   mode_names[r->requested_mode]);
	if (r->fallback_eligible) {
		buf_add_str(&detail, "This request is eligible for the trusted fallback.");
		strv_add(&r->remedies, remedy_fallback);
		strv_add(&r->remedies, remedy_native);
		strv_add(&r->remedies, remedy_full_access);
	} else {
		buf_add_str(&detail, "A read-only request never falls back. On the native backend "
				     "it is recorded but not OS-enforced: the agent's tools, your "
				     "permission rules and the risk gate make a role boundary, not "
				     "an OS boundary.");
		strv_add(&r->remedies, remedy_native);
	}
	refuse(r, buf_str(&detail), "\nNone of these settings is confinement.");
}

static void resolve_failure(const struct sandbox_request *q, const struct probe *probe,
			    struct resolution *r)
{
	r->cause = xstrdup(probe->error ?: "the sandbox failed its probe");
	strv_extend(&r->remedies, probe->remedies.items);
	r->reason = failures[probe->status].code;
	r->fallback_eligible = r->reason && r->requested_mode == SANDBOX_WORKSPACE_WRITE;
	r->may_offer_native = failures[probe->status].offer_native && left_open(q);
	if (!r->reason) {
		refuse(r, "", "");
	} else if (r->fallback_eligible && q->on_unavailable == UNAVAILABLE_RUN) {
		r->kind = RESOLUTION_UNAVAILABLE_FALLBACK;
		r->warning = xformat(
			"the sandbox is unavailable (%s: %s). As sandbox.onUnavailable is "
			"run-unconfined, commands run unconfined, with your full access to files and "
			"the network. Permission rules still apply.",
			r->reason, r->cause);
	} else {
		refuse_unavailable(q, r);
	}
}

void resolve(const struct sandbox_request *q, const struct probe *probe, struct resolution *out)
{
	*out = (struct resolution){ .kind = selection(q),
				    .requested_mode = resolver_mode(q),
				    .requested_network = resolver_network(q) };
	bool by_default = out->kind == RESOLUTION_PLATFORM_NATIVE;
	out->backend = q->backend == BACKEND_NATIVE || by_default ? "native" : "auto";

	if (contradicts_itself(q)) {
		out->cause =
			xstrdup("danger-full-access uses the host's network, and cannot enforce "
				"sandbox.network \"deny\"");
		strv_add(&out->remedies, "Remove sandbox.network, or choose a confined mode.");
		refuse(out, "", "");
	} else if (probe && probe->status == PROBE_INVALID_POLICY) {
		resolve_failure(q, probe, out);
	} else if (out->kind == RESOLUTION_CONFINED && !is_linux(q)) {
		AUTO(probe)
		struct probe absent = {
			.status = PROBE_UNSUPPORTED_PLATFORM,
			.error = xformat("OS sandbox is not implemented for platform `%s`",
					 q->platform),
		};
		resolve_failure(q, &absent, out);
	} else if (out->kind == RESOLUTION_CONFINED && (!probe || probe->status != PROBE_READY)) {
		resolve_failure(q, probe ?: &(struct probe){ .status = PROBE_INTERNAL }, out);
	}

	bool native = resolution_is_native(out);
	out->effective_mode = native ? SANDBOX_FULL_ACCESS : out->requested_mode;
	out->effective_network = native || out->requested_network;
}

bool resolution_is_native(const struct resolution *r)
{
	return r->kind != RESOLUTION_REFUSED && r->kind != RESOLUTION_CONFINED;
}

void drop_resolution(struct resolution *r)
{
	free(r->cause);
	drop_strv(&r->remedies);
	free(r->refusal);
	free(r->warning);
	*r = (struct resolution){ 0 };
}

json_object *resolution_json(const struct resolution *r)
{
	json_object *record = json_strings(
		"requestedMode", mode_names[r->requested_mode], "effectiveMode",
		mode_names[r->effective_mode], "requestedNetwork",
		r->requested_network ? "allowed" : "denied", "effectiveNetwork",
		r->effective_network ? "allowed" : "denied", "backendSelection", r->backend);
	json_set_str(record, "resolutionKind", kind_names[r->kind]);
	json_set(record, "fallbackReason",
		 r->reason ? json_strings("code", r->reason, "detail", r->cause) : NULL);
	return record;
}
