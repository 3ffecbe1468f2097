/* The body of a request, grown one message at a time, and what the surfaces share to write it. */
#pragma once

#include "daemon/provider/model.h"
#include "daemon/provider/parts.h"
#include "daemon/provider/spill.h"

/* Ways to put a request that some servers need, learned from their refusals. */
enum quirk {
	QUIRK_NO_SEALING = 1,	      /* the model has no reasoning to seal */
	QUIRK_STALE_SEALS = 2,	      /* it refuses the sealed reasoning made so far */
	QUIRK_SHORT_IDS = 4,	      /* call ids must be nine letters and digits */
	QUIRK_ALTERNATE_ROLES = 8,    /* a user message must follow the assistant's */
	QUIRK_NO_EXTRAS = 16,	      /* it knows no stream_options or prompt_cache_key */
	QUIRK_OTHER_TOKEN_LIMIT = 32, /* max_tokens for max_completion_tokens, or the reverse */
	QUIRK_NO_IMAGES = 64,	      /* it takes none, or not one of those in the history */
	QUIRK_NO_SUMMARY = 128,	      /* the account may not see summaries of reasoning */
	QUIRK_NO_REASONING = 256,     /* on this surface it takes tools only with reasoning off */
};

struct encoder {
	const struct model *model;
	unsigned quirks;
	/* Sealed reasoning is left out if it was made by either of these times. */
	int64_t seals_refused, seals_expired;
	int64_t oldest_seal, newest_seal; /* of that which is in; 0 if none */

	struct spill spill;
	const char *ending;
	uint64_t
		mark_at; /* where the surface's cache mark is put in on the way out; 0 if nowhere */

	const char *role; /* of the last item written; NULL before the first */
	json_object *ids_used, *ids_open;
	json_object *held; /* what a surface must write later */
};

void encoder_begin(struct encoder *c, const char *system, json_object *tools);
/* What the surface cannot represent is ERR_UNSUPPORTED. After a failure, c can only be dropped.
 * It may change the message's parts. */
bool encoder_add(struct encoder *c, json_object *message, struct err *e);
/* Readies the request for encoder_read, and gives its size. More messages may follow later. */
uint64_t encoder_end(struct encoder *c);
bool encoder_read(const struct encoder *c, char *to, size_t size, uint64_t offset, struct err *e);
/* Whether sealed reasoning is in that should no longer be, so that the history must be put anew. */
bool encoder_is_stale(const struct encoder *c);
/* Keeps the model and what was learned of it, for the next encoder_begin. */
void drop_encoder(struct encoder *c);

/* For the surfaces. */

/* Writes the request's members, the user's own over them, and the start of the array `list`. */
void encoder_open(struct encoder *c, json_object *take_request, const char *list);
/* Writes an item of that array. */
void encoder_item(struct encoder *c, const char *role, json_object *take_item);
/* Writes an object without its closing brace. */
void encoder_unclosed(struct encoder *c, json_object *take_object);
/* Whether this model made the message on this surface, so that its `wire` members apply. */
bool encoder_owns(const struct encoder *c, json_object *message);
/* Whether the message's sealed reasoning goes back to the model. */
bool encoder_replays(struct encoder *c, json_object *message);
/* The id on the wire of a call in `message`, and that of a result's call. The caller owns each. */
json_object *encoder_call_id(struct encoder *c, json_object *message, json_object *call);
json_object *encoder_result_id(struct encoder *c, json_object *result);
/* Sets prompt_cache_key, which steers requests with this system prompt to the same cache. */
void encoder_set_cache_key(const struct encoder *c, json_object *request, const char *system);
