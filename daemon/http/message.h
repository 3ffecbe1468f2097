/* Reading HTTP/1.x requests from bytes that come in any pieces, within fixed limits. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

#include <llhttp.h>

enum {
	HEAD_SIZE_MAX = 16 << 10,
	BODY_SIZE_MAX = 32 << 20,
	BODY_VALUES_MAX = 100000, /* a parsed value takes twenty times its text */
};

/* An error to answer with. Zeroed is none. */
struct refusal {
	int status;
	const char *code;
	char *message;
	struct buf headers; /* whole lines */
	unsigned delay_ms;
};

/* Fills r, and is false. */
PRINTF(4) bool refuse(struct refusal *r, int status, const char *code, const char *fmt, ...);
/* The same with the status and code that e's kind has in the API. */
bool refuse_with(struct refusal *r, const struct err *e);
void drop_refusal(struct refusal *r);

struct message {
	llhttp_t parser;
	struct buf head; /* the target, then each header's name and value, all ended by NUL */
	struct buf body;
	size_t received; /* as it was sent, with all framing */
	size_t line_size;
	char last;
	bool head_read, complete, keep_alive;
};

enum message_step {
	MESSAGE_MORE, /* all input is used */
	MESSAGE_HEAD, /* once a request, and before MESSAGE_END */
	MESSAGE_END,
	MESSAGE_BAD, /* the connection is of no further use */
};

/* Prepares a zeroed or used message for the next request. It must not move afterwards. */
void message_reset(struct message *m);
void drop_message(struct message *m);
/* Advances *data and *size over what it uses, which never belongs to a later request. */
enum message_step message_read(struct message *m, const char **data, size_t *size,
			       struct refusal *r);

/* These hold from MESSAGE_HEAD on. */
static inline const char *message_target(const struct message *m)
{
	return m->head.data;
}

static inline bool message_is_http_1_1(const struct message *m)
{
	return m->parser.http_minor == 1;
}

/* The first header of that name, or NULL. */
const char *message_header(const struct message *m, const char *name);
/* The body as an object, which the caller owns. No body is an empty object. */
bool message_json(const struct message *m, json_object **out, struct err *e);
