/* The way to a daemon on TCP, through libcurl. */
#include "client/terminal/remote.h"

#include "common/mem.h"
#include "common/net/url.h"

#include <nettle/base64.h>

/* These are set once, and serve every api of the process. */
static char *origin, *authorization;

static struct transfer *remote_start(UNUSED const struct api *api, const char *method,
				     const char *path, json_object *body,
				     const struct transfer_ops *ops, void *data)
{
	AUTO(mem) char *url = xformat("%s%s", origin, path);
	AUTO(strv) struct strv headers = { 0 }, env = { 0 };
	strv_extend(&env, environ);
	strv_add(&headers, authorization);
	if (body)
		strv_add(&headers, "Content-Type: application/json");
	size_t size = 0;
	const char *text = body ? json_text(body, &size) : NULL;
	struct transfer_request request = { .url = url,
					    .method = method,
					    .headers = &headers,
					    .env = &env,
					    .direct = true,
					    .impatient = true,
					    .body = text,
					    .body_size = size };
	return transfer_start(&request, ops, data);
}

static bool read_origin(const char *given, struct err *e)
{
	AUTO(url) CURLU *url = curl_url();
	AUTO(mem) char *whole = xformat("%s%s", strstr(given, "://") ? "" : "http://", given);
	CURLUcode problem = curl_url_set(url, CURLUPART_URL, whole, CURLU_DISALLOW_USER);
	if (problem == CURLUE_USER_NOT_ALLOWED)
		return fail(e, ERR_INVALID, 0,
			    "others can read a command line: take the login out of --url, and put "
			    "the password in ZUNO_SERVER_PASSWORD");
	AUTO(mem) char *scheme = url_part(url, CURLUPART_SCHEME);
	AUTO(mem) char *path = url_part(url, CURLUPART_PATH);
	AUTO(mem) char *host = url_part(url, CURLUPART_HOST), *port = url_part(url, CURLUPART_PORT);
	if (problem || !(str_eq(scheme, "http") || str_eq(scheme, "https")) || !str_eq(path, "/") ||
	    strchr(given, '?'))
		return fail(e, ERR_INVALID, 0,
			    "--url must be http://HOST:PORT or https://HOST:PORT");
	origin = xformat("%s://%s%s%s", scheme, host, *port ? ":" : "", port);
	return true;
}

static bool read_password(struct err *e)
{
	const char *password = getenv("ZUNO_SERVER_PASSWORD");
	if (!password || !*password)
		return fail(e, ERR_INVALID, 0, "set ZUNO_SERVER_PASSWORD to the server's password");
	AUTO(mem) char *login = xformat("zuno:%s", password);
	AUTO(mem) char *encoded = xalloc(BASE64_ENCODE_RAW_LENGTH(strlen(login)) + 1);
	base64_encode_raw(encoded, strlen(login), (const uint8_t *)login);
	authorization = xformat("Authorization: Basic %s", encoded);
	return true;
}

bool remote_api(const char *url, struct api *out, struct err *e)
{
	if (!authorization && !(read_origin(url, e) && read_password(e)))
		return false;
	*out = (struct api){ .start_transfer = remote_start, .close_transfer = transfer_close };
	return true;
}
