/* Talking to models, in one message format whatever the provider.
 *
 * A message is {role, parts}. Roles and their parts:
 *   user       {type: "text", text}, {type: "image", mime, data}      (data is base64)
 *   assistant  text, {type: "reasoning", text}, {type: "call", id, name, input};
 *              beside parts: model, finish ("stop", "calls", "length"), time (ms),
 *              usage {input, output, cacheRead, cacheWrite, reasoning} (input leaves out the
 *              cached tokens) and cost
 *   tool       text, image; beside parts: callID, name, status
 * A call's id is ours. If its arguments were cut off or are not JSON, its input is {} and its
 * `problem` says why: it must not run. What a provider needs back unchanged is kept in `wire`.
 *
 * All that a request carries has its secrets masked, but for a message that is marked `cleared`: a
 * result that was masked when it was made, or a model's own reply. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/mask/mask.h"

/* A provider's endpoint, credentials and options, with one of its models. Shared. */
struct model;

/* name is PROVIDER/MODEL, or NULL for the configured or implied one. Failures are ERR_CONFIG. */
bool model_resolve(struct config *c, const struct invocation *i, const char *name,
		   struct model **out, struct err *e);
void drop_model(struct model **model);
const char *model_name(const struct model *m);
/* In tokens; 0 if unknown. */
int64_t model_context_limit(const struct model *m);

/* Gives the first message after *cursor (0 at the start), owned by the caller, and advances the
 * cursor; NULL past the last. False on failure. */
typedef bool history_next_fn(void *data, int64_t *cursor, json_object **message, struct err *e);

/* A growing history in one model's wire format. Each message is encoded once. */
struct conversation;

/* tools is an array of {name, description, parameters}, or NULL. */
struct conversation *conversation_new(struct model *m, const char *system, json_object *tools,
				      history_next_fn *next, void *data);
/* Also abandons a reply in progress, with no further callback. Allowed inside on_done. Accepts
 * NULL. */
void conversation_free(struct conversation *c);

/* All but on_done are optional. */
struct reply_ops {
	/* Previews, as valid UTF-8. */
	void (*on_text)(void *data, const char *text, size_t size, bool reasoning);
	/* The attempt failed and another will follow: what it previewed is void. */
	void (*on_retry)(void *data, const char *why, int64_t delay_ms);
	/* Once, and last: an assistant message that the callee owns, or NULL and the reason. */
	void (*on_done)(void *data, json_object *take_message, const struct err *e);
	/* Before on_retry: the model will not see all of the history. */
	void (*on_warning)(void *data, const char *message);
};

/* Takes in the messages that are new, and asks for the next reply. No callback fires before this
 * returns. */
void conversation_reply(struct conversation *c, struct secrets *s, const struct reply_ops *ops,
			void *data);
/* Masks a message's texts and the inputs of its calls, unless it is cleared. */
void message_mask(const struct secrets *s, json_object *message);
