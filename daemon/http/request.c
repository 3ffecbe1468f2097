/* What a handler can learn of its request. */
#include "common/mem.h"
#include "daemon/http/connection.h"
#include "daemon/http/remote.h"

#include <curl/curl.h>

const char *request_header(const struct request *r, const char *name)
{
	return message_header(&connection_of(r)->message, name);
}

static char *decode(const char *text, size_t size)
{
	AUTO(mem) char *spaced = xstrndup(text, size);
	for (char *plus = spaced; (plus = strchr(plus, '+'));)
		*plus = ' ';
	char *plain = curl_easy_unescape(NULL, spaced, 0, NULL);
	char *copy = xstrdup(plain ?: "");
	curl_free(plain);
	return copy;
}

const char *request_query(struct request *r, const char *name)
{
	struct connection *c = connection_of(r);
	for (const char *at = strchr(message_target(&c->message), '?'); at; at = strchr(at, '&')) {
		const char *value = str_after(++at, name);
		if (!value || !strchr("=&", *value))
			continue;
		value += *value == '=';
		strv_push(&c->scratch, decode(value, strcspn(value, "&")));
		return c->scratch.items[c->scratch.count - 1];
	}
	return NULL;
}

const struct strv *request_roots(const struct request *r)
{
	return r->local ? NULL : remote_roots();
}

bool request_invocation(struct request *r, const char *directory, struct invocation **out,
			struct err *e)
{
	json_object *sent = json_at(r->body, "invocation");
	if (sent && !json_object_is_type(sent, json_type_object))
		return fail(e, ERR_INVALID, 0, "invocation must be an object");
	return r->local ? invocation_new(directory, sent, out, e)
			: remote_invocation(directory, sent, out, e);
}
