/* Deciding, as a pure function, how a requested sandbox is provided. */
#pragma once

#include "common/json.h"
#include "proto/broker.h"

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
	char *refusal; /* when refused: the cause and every remedy */
	char *warning; /* for the user, on a fallback */
};

/* Requested and effective authority, as it is recorded with a call. */
json_object *resolution_json(const struct resolution *r);
const char *sandbox_mode_name(enum sandbox_mode mode);
