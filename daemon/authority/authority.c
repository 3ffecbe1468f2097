/* What one agent may do in one session right now. */
#include "daemon/authority/authority.h"

#include "common/mem.h"
#include "daemon/permission/untrusted_rules.h"
#include "daemon/process/broker_link.h"
#include "daemon/sandbox/guards.h"
#include "daemon/sandbox/policy.h"
#include "daemon/sandbox/watched_tree.h"

#define PLATFORM "linux"

struct loading {
	struct loading *next; /* among those that wait for one probe */
	struct authority *authority;
	authority_cb *done;
	void *data;
};

/* Whether a probe has succeeded, without and with network. A failure is never remembered, so that
 * a repaired host works at the next call. */
static bool proved[2];
/* The load whose probe is under way, followed by those that wait for it. */
static struct loading *probing[2];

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

static bool read_request(struct authority *a, const struct authority_request *r, struct err *e)
{
	struct sandbox_request *q = &a->request;
	const char *mode = r->mode ?: config_str(a->config, "sandbox.mode");
	const char *network = r->network ?: chosen(a->config, "sandbox.network");
	const char *backend = chosen(a->config, "sandbox.backend");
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
	if (backend)
		q->backend = str_eq(backend, "native") ? BACKEND_NATIVE : BACKEND_AUTO;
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
	a->trusted_gate.rules = ruleset_trusted(a->rules);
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

static void loading_on_ready(void *data)
{
	AUTO(mem) struct loading *l = data;
	guards_add(&l->authority->policy);
	l->done(l->data, l->authority, NULL);
}

static void finish(struct loading *take_l)
{
	struct authority *a = take_l->authority;
	struct err e;
	/* Only a sandbox has anything to lose by a writable home. */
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
	set_gate(a);
	/* The repositories that the user has made must be known before a command can make one, and
	 * the guarded places before any tool writes. */
	git_tree_settle(&a->policy.confinement.writable, loading_on_ready, take_l);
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
	broker_probe(&policy, authority_on_probed, take_l);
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

void authority_load(const struct authority_request *r, authority_cb *done, void *data)
{
	AUTO(authority) struct authority *a = authority_ref(NEW(struct authority));
	a->invocation = invocation_ref(r->invocation);
	a->parent = r->parent ? authority_ref(r->parent) : NULL;
	struct err e;
	if (!config_load(a->invocation, &a->config, &e) ||
	    !contract_find(a->config, r->agent ?: DEFAULT_AGENT, &a->contract, &e) ||
	    !read_request(a, r, &e)) {
		done(data, NULL, &e);
		return;
	}
	left_out_warn(a->config, a->invocation->dirs.home);
	a->rules = ruleset_get(a->config, a->contract, a->invocation->dirs.home);

	/* Diagnosis has no session, and must leave nothing behind for one. */
	AUTO(strv) struct strv denied = { 0 };
	ruleset_denied_paths(a->rules, a->invocation->directory, &denied);
	a->policy.input = (struct policy_input){ a->invocation, a->config, a->request, &denied,
						 a->parent ? &a->parent->policy : NULL };
	bool sound = policy_build(&a->policy, r->session ?: "none", &e);
	if (!r->session)
		free(TAKE(a->policy.confinement.tmp, NULL));
	if (!sound)
		reject_policy(a, &e);
	bool must_probe = sound && resolver_needs_probe(&a->request) &&
			  (r->diagnose || !proved[a->policy.confinement.network]);
	struct loading *l = NEW(struct loading);
	*l = (struct loading){ .authority = TAKE(a, NULL), .done = done, .data = data };
	if (!must_probe)
		finish(l);
	else if (r->diagnose)
		probe_for(l);
	else
		share_probe(l);
}

static void discard(UNUSED void *data, struct authority *take_a, UNUSED const struct err *e)
{
	drop_authority(&take_a);
}

void authority_anticipate(struct invocation *i, const char *agent)
{
	static bool anticipated;
	if (!TAKE(anticipated, true))
		authority_load(&(struct authority_request){ .invocation = i, .agent = agent },
			       discard, NULL);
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
	drop_strv(&a->policy.metadata);
	drop_strv(&a->policy.guarded);
	drop_strv(&a->policy.guard_reasons);
	drop_git_places(&a->policy.git);
	drop_strv(&a->policy.own);
	drop_strv(&a->policy.homes);
	drop_strv(&a->policy.roots);
	drop_policy(&a->policy.confinement);
	drop_resolution(&a->resolution);
	drop_ruleset(&a->rules);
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
	broker_prepare(&policy);
}
