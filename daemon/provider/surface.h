/* What each wire format supplies. */
#pragma once

#include "daemon/provider/encoder.h"
#include "daemon/provider/reply.h"

struct surface {
	const char *name, *path;
	const char *key_header, *key_prefix, *version_header;

	/* Writes the request up to its history, by way of encoder_open. */
	void (*begin)(struct encoder *c, const char *system, json_object *tools);
	/* Each appends one message, whose parts are all of types that its role may have. */
	bool (*add_user)(struct encoder *c, json_object *message, struct err *e);
	void (*add_assistant)(struct encoder *c, json_object *message);
	void (*add_result)(struct encoder *c, json_object *message);
	/* Makes the history so far ready to send, and gives the text that ends the request. */
	const char *(*end)(struct encoder *c);
	/* What asks the provider to cache up to a point, where that must be asked for. */
	const char *cache_mark;

	/* Its servers may send only one of a finish reason and a last event. */
	bool ends_loosely;
	/* Takes one event of the stream. */
	void (*decode)(struct reply *r, const char *type, json_object *event);
};

extern const struct surface chat_surface, responses_surface, messages_surface;
