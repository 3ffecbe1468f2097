/* Deciding, as a pure function, how a requested sandbox is provided. */
#pragma once

#include "common/json.h"
#include "proto/broker.h"

/* What configuration and the agent ask for. Each enum's zero means that no layer set the key. */
struct sandbox_request {
	const char *platform; /* "linux", "macos", "windows"... */
	enum sandbox_mode mode;
	enum { NETWORK_UNSET, NETWORK_DENY, NETWORK_ALLOW } network;
	enum { BACKEND_UNSET, BACKEND_AUTO, BACKEND_NATIVE } backend;
	enum { UNAVAILABLE_UNSET, UNAVAILABLE_DENY, UNAVAILABLE_RUN } on_unavailable;
	bool constrained; /* a list of paths or domains is set, which only confinement honours */
	bool read_only_agent;
};

enum resolution_kind {
	RESOLUTION_REFUSED,
	RESOLUTION_CONFINED,
	RESOLUTION_EXPLICIT_NATIVE,
	RESOLUTION_TRUSTED_NATIVE,
	RESOLUTION_PLATFORM_NATIVE,
	RESOLUTION_UNAVAILABLE_FALLBACK,
};

struct resolution {
	enum resolution_kind kind;
	enum sandbox_mode requested_mode, effective_mode;
	bool requested_network, effective_network;
	const char *backend;	/* "auto" or "native" */
	const char *reason;	/* the code of why the host cannot confine; otherwise NULL */
	bool fallback_eligible; /* run-unconfined applies, or would if it were set */
	bool may_offer_native;	/* refused, but an interactive start may ask to run natively */
	char *cause;		/* what kept confinement from being provided; NULL if nothing did */
	struct strv remedies;	/* the host's repair first, then the ways to do without */
	char *refusal;		/* when refused: the cause and every remedy */
	char *warning;		/* for the user, on a fallback */
};

/* The mode and network that the request comes to, once the agent has narrowed it. */
enum sandbox_mode resolver_mode(const struct sandbox_request *q);
bool resolver_network(const struct sandbox_request *q);
/* Whether the outcome depends on a probe of the confined backend. */
bool resolver_needs_probe(const struct sandbox_request *q);
/* `probe` may be NULL if none is needed. PROBE_INVALID_POLICY refuses on every backend. The caller
 * drops *out. */
void resolve(const struct sandbox_request *q, const struct probe *probe, struct resolution *out);
void drop_resolution(struct resolution *r);
/* Whether commands run, and with no OS confinement. */
bool resolution_is_native(const struct resolution *r);

/* Requested and effective authority, as it is recorded with a call. */
json_object *resolution_json(const struct resolution *r);
const char *sandbox_mode_name(enum sandbox_mode mode);
/* False, and *out is untouched, for NULL or an unknown name. */
bool sandbox_mode_parse(const char *name, enum sandbox_mode *out);
