/* Reading HTTP/1.x requests. */
#include "daemon/http/message.h"

#include "common/mem.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

/* A request as it arrives, with its head and the framing of its chunks. */
enum { RECEIVED_MAX = 2 * BODY_SIZE_MAX };

bool refuse(struct refusal *r, int status, const char *code, const char *fmt, ...)
{
	char text[sizeof((struct err){ 0 }.msg)];
	va_list args;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	drop_refusal(r);
	*r = (struct refusal){ .status = status, .code = code, .message = xstrdup(text) };
	return false;
}

bool refuse_with(struct refusal *r, const struct err *e)
{
	static const int statuses[] = {
		[ERR_INVALID] = 400,   [ERR_CONFIG] = 422,	[ERR_DENIED] = 403,
		[ERR_NOT_FOUND] = 404, [ERR_CONFLICT] = 409,	[ERR_TOO_LARGE] = 413,
		[ERR_SANDBOX] = 503,   [ERR_PROVIDER] = 502,	[ERR_OVERFLOW] = 422,
		[ERR_FULL] = 507,      [ERR_UNSUPPORTED] = 501,
	};
	int status = e->kind < COUNT(statuses) ? statuses[e->kind] : 0;
	return refuse(r, status ?: 500, err_code(e->kind), "%s", e->msg);
}

void drop_refusal(struct refusal *r)
{
	free(r->message);
	drop_buf(&r->headers);
	*r = (struct refusal){ 0 };
}

static struct message *message_of(llhttp_t *parser)
{
	return OWNER(parser, struct message, parser);
}

/* Trailers arrive as headers do, and are ignored. */
static int parser_on_word(llhttp_t *parser, const char *at, size_t size)
{
	struct message *m = message_of(parser);
	if (!m->head_read)
		buf_add(&m->head, at, size);
	return HPE_OK;
}

static int parser_on_word_end(llhttp_t *parser)
{
	struct message *m = message_of(parser);
	if (m->head_read)
		return HPE_OK;
	while (m->head.size &&
	       (m->head.data[m->head.size - 1] == ' ' || m->head.data[m->head.size - 1] == '\t'))
		m->head.size--;
	buf_add_char(&m->head, 0);
	return HPE_OK;
}

static int parser_on_head(llhttp_t *parser)
{
	struct message *m = message_of(parser);
	m->head_read = true;
	m->keep_alive = llhttp_should_keep_alive(parser);
	return HPE_OK;
}

static int parser_on_body(llhttp_t *parser, const char *at, size_t size)
{
	buf_add(&message_of(parser)->body, at, size);
	return HPE_OK;
}

static int parser_on_complete(llhttp_t *parser)
{
	message_of(parser)->complete = true;
	return HPE_PAUSED;
}

void drop_message(struct message *m)
{
	drop_buf(&m->head);
	drop_buf(&m->body);
}

void message_reset(struct message *m)
{
	static const llhttp_settings_t settings = {
		.on_url = parser_on_word,
		.on_url_complete = parser_on_word_end,
		.on_header_field = parser_on_word,
		.on_header_field_complete = parser_on_word_end,
		.on_header_value = parser_on_word,
		.on_header_value_complete = parser_on_word_end,
		.on_headers_complete = parser_on_head,
		.on_body = parser_on_body,
		.on_message_complete = parser_on_complete,
	};
	drop_message(m);
	*m = (struct message){ 0 };
	llhttp_init(&m->parser, HTTP_REQUEST, &settings);
}

static const char *find_header(const struct message *m, const char *name, const char *after)
{
	const char *end = m->head.data + m->head.size;
	for (const char *at = after + strlen(after) + 1; at < end;) {
		const char *value = at + strlen(at) + 1;
		if (value < end && strcasecmp(at, name) == 0)
			return value;
		at = value < end ? value + strlen(value) + 1 : end;
	}
	return NULL;
}

const char *message_header(const struct message *m, const char *name)
{
	return find_header(m, name, m->head.data);
}

static bool malformed(struct refusal *r, const char *why)
{
	return refuse(r, 400, err_code(ERR_INVALID), "malformed HTTP request: %s", why);
}

static bool body_too_large(struct refusal *r)
{
	return refuse(r, 413, err_code(ERR_TOO_LARGE),
		      "the body is larger than the limit of %d MiB", BODY_SIZE_MAX >> 20);
}

/* Shortens *size to what belongs to the head. Some versions of llhttp take folded lines and bare
 * line feeds, which a proxy in front of us may have read otherwise. */
static bool measure_head(struct message *m, const char *data, size_t *size, struct refusal *r)
{
	for (size_t i = 0; i < *size; i++) {
		char c = data[i], last = TAKE(m->last, c);
		if (m->received + i >= HEAD_SIZE_MAX)
			return refuse(r, m->received + i == m->line_size ? 414 : 431,
				      err_code(ERR_TOO_LARGE),
				      "the URL and headers are larger than the limit of %d KiB",
				      HEAD_SIZE_MAX >> 10);
		if ((c == '\n') != (last == '\r'))
			return malformed(r, "lines must end with CR LF");
		if (last == '\n' && (c == ' ' || c == '\t'))
			return malformed(r, "a header must not continue on a second line");
		if (c != '\n')
			m->line_size++;
		else if (TAKE(m->line_size, 0) == 1)
			*size = i + 1;
	}
	return true;
}

static bool check_head(const struct message *m, struct refusal *r)
{
	static const char *const single[] = { "Host", "Origin", "Authorization" };
	if (m->parser.http_major != 1)
		return refuse(r, 505, err_code(ERR_UNSUPPORTED), "use HTTP/1.1");
	if (message_is_http_1_1(m) && !message_header(m, "Host"))
		return malformed(r, "the Host header is missing");
	for (size_t i = 0; i < COUNT(single); i++) {
		const char *first = message_header(m, single[i]);
		if (first && find_header(m, single[i], first))
			return malformed(r, "Host, Origin and Authorization must not be repeated");
	}
	const char *coding = message_header(m, "Transfer-Encoding");
	if (coding && (strcasecmp(coding, "chunked") != 0 || !message_is_http_1_1(m)))
		return malformed(r, "the only Transfer-Encoding is chunked, in HTTP/1.1");
	return m->parser.content_length <= BODY_SIZE_MAX || body_too_large(r);
}

static bool feed(struct message *m, const char **data, size_t *size, struct refusal *r)
{
	size_t used = *size;
	if (!m->head_read && !measure_head(m, *data, &used, r))
		return false;
	llhttp_errno_t status = llhttp_execute(&m->parser, *data, used);
	if (m->complete)
		used = llhttp_get_error_pos(&m->parser) - *data;
	else if (status != HPE_OK)
		return malformed(r, llhttp_get_error_reason(&m->parser));
	*data += used;
	*size -= used;
	m->received += used;
	return (m->body.size <= BODY_SIZE_MAX && m->received <= RECEIVED_MAX) || body_too_large(r);
}

enum message_step message_read(struct message *m, const char **data, size_t *size,
			       struct refusal *r)
{
	while (*size && !m->complete) {
		bool had_head = m->head_read;
		if (!feed(m, data, size, r))
			return MESSAGE_BAD;
		if (m->head_read && !had_head)
			return check_head(m, r) ? MESSAGE_HEAD : MESSAGE_BAD;
	}
	return m->complete ? MESSAGE_END : MESSAGE_MORE;
}

static size_t count_values(const char *text, size_t size)
{
	size_t count = 0;
	bool quoted = false;
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\\')
			i++;
		else if (text[i] == '"')
			quoted = !quoted;
		else if (!quoted)
			count += text[i] == ',' || text[i] == '[' || text[i] == '{';
	}
	return count;
}

bool message_json(const struct message *m, json_object **out, struct err *e)
{
	size_t mark = text_bom_size(m->body.data, m->body.size), size = m->body.size - mark;
	const char *text = buf_str(&m->body) + mark;
	if (size > BODY_VALUES_MAX && count_values(text, size) > BODY_VALUES_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "the body holds more than the limit of %d values",
			    BODY_VALUES_MAX);
	AUTO(json) json_object *body = size ? NULL : json_object_new_object();
	if (size && !json_parse(text, size, &body, e))
		return fail_in(e, "the body");
	if (!json_object_is_type(body, json_type_object))
		return fail(e, ERR_INVALID, 0, "the body must be a JSON object");
	*out = TAKE(body, NULL);
	return true;
}
