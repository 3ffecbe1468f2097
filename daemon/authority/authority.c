/* What one agent may do in one session right now. */
#include "daemon/authority/authority.h"

#include "common/mem.h"
#include "daemon/authority/untrusted_rules.h"
#include "daemon/base/lane.h"
#include "daemon/permission/rules.h"
#include "daemon/sandbox/guards.h"
#include "daemon/sandbox/policy.h"

#include <assert.h>

#define PLATFORM "linux"

/* A load takes one trip off the loop, which checks the remembered configuration and builds the
 * policy from it. A changed configuration costs another trip, and so does a probe. Reference
 * counts, and what is attached to a configuration, are touched only on the loop. */
struct loading {
	struct loading *next; /* among those that wait for one probe */
	struct authority *authority;
	char *session, *agent, *mode, *network; /* of the request */
	bool diagnose;
	struct policy_input input;
	struct config *changed; /* read by the last trip, in place of the authority's */
	bool config_is_fresh, must_probe;
	bool failed;
	struct err failure;
	authority_cb *done;
	void *data;
};

static const struct authority_backend *backend;
/* Whether a probe has succeeded, without and with network. A failure is never remembered, so that
 * a repaired host works at the next call. */
static bool proved[2];
/* The load whose probe is under way, followed by those that wait for it. */
static struct loading *probing[2];

void authority_use_backend(const struct authority_backend *b)
{
	backend = b;
}

void authority_doubt_backend(void)
{
	proved[false] = proved[true] = false;
}

/* The value that some layer gave; NULL where only the default speaks. */
static const char *chosen(const struct config *c, const char *key)
{
	return config_source(c, key) ? config_str(c, key) : NULL;
}

static bool is_constrained(const struct config *c)
{
	static const char *const lists[] = { "sandbox.writableRoots", "sandbox.protectedPaths",
					     "sandbox.hiddenPaths", "sandbox.allowedDomains" };
	for (size_t i = 0; i < COUNT(lists); i++)
		if (json_count(config_get(c, lists[i])))
			return true;
	return false;
}

static void hold_to_parent(struct sandbox_request *q, const struct authority *parent)
{
	if (q->mode > parent->policy.confinement.mode)
		q->mode = parent->policy.confinement.mode;
	if (!parent->policy.confinement.network && q->network == NETWORK_ALLOW)
		q->network = NETWORK_DENY;
	if (!resolution_is_native(&parent->resolution)) {
		q->backend = parent->request.backend;
		q->on_unavailable = UNAVAILABLE_DENY;
	}
}

static bool read_request(const struct loading *l, struct err *e)
{
	struct authority *a = l->authority;
	struct sandbox_request *q = &a->request;
	const char *mode = l->mode ?: config_str(a->config, "sandbox.mode");
	const char *network = l->network ?: chosen(a->config, "sandbox.network");
	const char *selected = chosen(a->config, "sandbox.backend");
	const char *unavailable = chosen(a->config, "sandbox.onUnavailable");
	*q = (struct sandbox_request){ .platform = PLATFORM,
				       .mode = SANDBOX_WORKSPACE_WRITE,
				       .constrained = is_constrained(a->config),
				       .read_only_agent = a->contract->read_only };
	if (mode && !sandbox_mode_parse(mode, &q->mode))
		return fail(
			e, ERR_INVALID, 0,
			"unknown mode \"%s\": use read-only, workspace-write or danger-full-access",
			mode);
	if (network && !str_eq(network, "allow") && !str_eq(network, "deny"))
		return fail(e, ERR_INVALID, 0, "unknown network \"%s\": use deny or allow",
			    network);
	if (network)
		q->network = str_eq(network, "allow") ? NETWORK_ALLOW : NETWORK_DENY;
	if (selected)
		q->backend = str_eq(selected, "native") ? BACKEND_NATIVE : BACKEND_AUTO;
	if (unavailable)
		q->on_unavailable =
			str_eq(unavailable, "run-unconfined") ? UNAVAILABLE_RUN : UNAVAILABLE_DENY;
	if (a->parent)
		hold_to_parent(q, a->parent);
	return true;
}

/* An agent's own mode counts where it is the stricter. */
static enum permission_mode configured_mode(const struct config *c, const struct contract *agent)
{
	static const enum permission_mode strictest_first[] = { PERMISSION_STRICT,
								PERMISSION_STANDARD,
								PERMISSION_ALLOW_ALL };
	const char *configured = config_str(c, "permission.mode");
	for (size_t i = 0; i < COUNT(strictest_first); i++) {
		const char *name = permission_mode_name(strictest_first[i]);
		if (str_eq(name, configured) || (agent && str_eq(name, agent->permission_mode)))
			return strictest_first[i];
	}
	return PERMISSION_STANDARD;
}

static void set_gate(struct authority *a)
{
	enum permission_mode configured = configured_mode(a->config, a->contract);
	bool unrestricted = a->resolution.kind == RESOLUTION_EXPLICIT_NATIVE;
	a->gate = (struct gate){
		.rules = a->rules,
		.mode = unrestricted ? PERMISSION_ALLOW_ALL : configured,
		.configured_mode = configured,
		.invocation = a->invocation,
		.worktree = config_worktree(a->config),
		.trusted_roots = &a->policy.roots,
		.read_only = a->policy.confinement.mode == SANDBOX_READ_ONLY,
		.native = resolution_is_native(&a->resolution),
		.parent = a->parent ? &a->parent->gate : NULL,
	};
	const struct config *trusted = config_trusted(a->config);
	if (!trusted)
		return;
	a->trusted_gate = a->gate;
	a->trusted_gate.rules = a->rules->trusted;
	if (!unrestricted)
		a->trusted_gate.mode = configured_mode(trusted, a->contract->trusted);
	a->gate.parent = &a->trusted_gate;
}

static void reject_policy(struct authority *a, const struct err *why)
{
	free(a->probe.error);
	a->probe.status = PROBE_INVALID_POLICY;
	a->probe.error = xstrdup(why->msg);
}

/* Off the loop, once the probe has spoken if one was needed. */
static void conclude(void *data)
{
	struct authority *a = ((struct loading *)data)->authority;
	struct err e;
	/* A writable home matters only where a sandbox would otherwise protect it. */
	bool holds_home = !policy_check_workspace(&a->policy, &e);
	if (holds_home && a->probe.status == PROBE_READY && resolver_needs_probe(&a->request))
		reject_policy(a, &e);
	resolve(&a->request, &a->probe, &a->resolution);
	if (resolution_is_native(&a->resolution)) {
		/* The file tools must see the /tmp that commands see. */
		free(TAKE(a->policy.confinement.tmp, NULL));
		if (holds_home && !a->parent)
			strv_add(&a->policy.confinement.writable, a->policy.confinement.workspace);
	}
	guards_add(&a->policy);
}

static void loading_on_concluded(void *data)
{
	AUTO(mem) struct loading *l = data;
	if (l->failed)
		drop_authority(&l->authority);
	else
		set_gate(l->authority);
	l->done(l->data, l->authority, l->failed ? &l->failure : NULL);
	drop_strv(&l->input.denied_paths);
	free(l->session);
	free(l->agent);
	free(l->mode);
	free(l->network);
}

static void finish(struct loading *take_l)
{
	lane_run(take_l->authority->invocation->directory, conclude, loading_on_concluded, take_l);
}

static void probe_for(struct loading *take_l);

/* A failure may be one policy's own, so it is not passed on to those that waited. */
static void authority_on_probed(void *data, const struct probe *probe)
{
	struct loading *l = data, *waiting = l->next;
	bool network = l->authority->policy.confinement.network,
	     ready = probe->status == PROBE_READY;
	AUTO(buf) struct buf copy = { 0 };
	probe_encode(probe, &copy);
	if (!probe_decode(copy.data, copy.size, &l->authority->probe))
		l->authority->probe.status = PROBE_INTERNAL;
	proved[network] = ready;
	if (probing[network] == l)
		probing[network] = NULL;
	finish(l);
	while ((l = waiting)) {
		waiting = TAKE(l->next, NULL);
		(ready ? finish : probe_for)(l);
	}
}

static void probe_for(struct loading *take_l)
{
	AUTO(policy) struct sandbox_policy policy = { 0 };
	policy_for(&take_l->authority->policy, POLICY_COMMAND, &policy);
	assert(backend);
	backend->probe(&policy, authority_on_probed, take_l);
}

static void share_probe(struct loading *take_l)
{
	struct loading **first = &probing[take_l->authority->policy.confinement.network],
		       **last = first;
	while (*last)
		last = &(*last)->next;
	*last = take_l;
	if (last == first)
		probe_for(take_l);
}

/* Derives from a configuration all that needs no disk. A failure counts only once the configuration
 * is known to be current. */
static void adopt(struct loading *l, struct config *take_c)
{
	struct authority *a = l->authority;
	drop_config(&a->config);
	drop_strv(&l->input.denied_paths);
	a->config = take_c;
	l->failed = !contract_find(a->config, l->agent, &a->contract, &l->failure) ||
		    !read_request(l, &l->failure);
	if (l->failed)
		return;
	untrusted_rules_warn(a->config, a->invocation->dirs.home);
	a->rules = ruleset_get(a->config, a->contract->name, a->invocation->dirs.home);
	l->input = (struct policy_input){ .invocation = a->invocation,
					  .config = a->config,
					  .session = l->session ?: "none",
					  .request = a->request,
					  .parent = a->parent ? &a->parent->policy : NULL };
	ruleset_denied_paths(a->rules, a->invocation->directory, &l->input.denied_paths);
	l->must_probe = resolver_needs_probe(&a->request) &&
			(l->diagnose || !proved[resolver_network(&a->request)]);
}

/* Off the loop. */
static void read_disk(void *data)
{
	struct loading *l = data;
	struct authority *a = l->authority;
	if (!l->config_is_fresh &&
	    !config_refresh(a->invocation, a->config, &l->changed, &l->failure))
		l->failed = true;
	if (l->failed || l->changed)
		return;
	struct err e;
	if (!policy_build(&l->input, &a->policy, &e)) {
		reject_policy(a, &e);
		l->must_probe = false;
	}
	/* Diagnosis has no session, and must leave nothing behind for one. */
	if (!l->session)
		free(TAKE(a->policy.confinement.tmp, NULL));
	if (!l->must_probe)
		conclude(l);
}

static void loading_on_read(void *data)
{
	struct loading *l = data;
	const struct authority *a = l->authority;
	if (l->changed) {
		config_remember(a->invocation, l->changed);
		adopt(l, TAKE(l->changed, NULL));
		l->config_is_fresh = true;
		lane_run(a->invocation->directory, read_disk, loading_on_read, l);
	} else if (l->failed || !l->must_probe) {
		loading_on_concluded(l);
	} else if (l->diagnose) {
		probe_for(l);
	} else if (proved[a->policy.confinement.network]) {
		finish(l); /* another load's probe succeeded during this one's trip */
	} else {
		share_probe(l);
	}
}

void authority_load(const struct authority_request *r, authority_cb *done, void *data)
{
	struct authority *a = authority_ref(NEW(struct authority));
	a->invocation = invocation_ref(r->invocation);
	a->parent = r->parent ? authority_ref(r->parent) : NULL;
	struct loading *l = NEW(struct loading);
	*l = (struct loading){ .authority = a,
			       .session = xstrdup(r->session),
			       .agent = xstrdup(r->agent),
			       .mode = xstrdup(r->mode),
			       .network = xstrdup(r->network),
			       .diagnose = r->diagnose,
			       .done = done,
			       .data = data };
	struct config *known = config_recall(a->invocation);
	if (known)
		adopt(l, known);
	lane_run(a->invocation->directory, read_disk, loading_on_read, l);
}

struct authority *authority_ref(struct authority *a)
{
	a->refs++;
	return a;
}

void drop_authority(struct authority **authority)
{
	struct authority *a = TAKE(*authority, NULL);
	if (!a || --a->refs)
		return;
	drop_probe(&a->probe);
	drop_resolved_policy(&a->policy);
	drop_resolution(&a->resolution);
	drop_authority(&a->parent);
	drop_config(&a->config);
	drop_invocation(&a->invocation);
	free(a);
}

const char *authority_withholder(const struct authority *a, const char *tool)
{
	while (a && contract_grants(a->contract, tool))
		a = a->parent;
	return a ? a->contract->name : NULL;
}

void authority_warm(const struct authority *a)
{
	if (a->resolution.kind != RESOLUTION_CONFINED)
		return;
	AUTO(policy) struct sandbox_policy policy = { 0 };
	policy_for(&a->policy, POLICY_COMMAND, &policy);
	backend->prepare(&policy);
}
