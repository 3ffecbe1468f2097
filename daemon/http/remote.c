/* What a TCP client is held to. */
#include "daemon/http/remote.h"

#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/config.h"
#include "daemon/http/tcp.h"

#include <strings.h>
#include <uv.h>

static struct {
	struct invocation *own;
	const char *hostname;
	struct config *config;
	struct strv roots;
	bool stale;
	uv_check_t turn; /* active until the end of a turn in which the files were looked at */
} remote;

static void take_roots(void)
{
	AUTO(strv) struct strv named = { 0 };
	config_paths(remote.config, "server.roots", &named);
	if (!config_source(remote.config, "server.roots"))
		strv_add(&named, remote.own->directory);
	drop_strv(&remote.roots);
	STRV_EACH (root, &named)
		strv_push(&remote.roots, realpath(root, NULL) ?: xstrdup(root));
}

static bool load(struct err *e)
{
	AUTO(config) struct config *config = NULL;
	if (!config_load(remote.own, &config, e))
		return false;
	if (config == remote.config)
		return true;
	drop_config(&remote.config);
	remote.config = TAKE(config, NULL);
	take_roots();
	return true;
}

bool remote_open(const char *directory, const char *hostname, struct err *e)
{
	remote.hostname = hostname;
	uv_check_init(uv_default_loop(), &remote.turn);
	return invocation_new(directory, NULL, &remote.own, e) && load(e);
}

static void remote_on_turn_end(uv_check_t *turn)
{
	uv_check_stop(turn);
}

void remote_refresh(void)
{
	if (uv_is_active((uv_handle_t *)&remote.turn))
		return;
	uv_check_start(&remote.turn, remote_on_turn_end);
	struct err e;
	bool stale = !load(&e);
	if (!TAKE(remote.stale, stale) && stale)
		log_line(LOG_WARNING, "keeping the earlier server settings: %s", e.msg);
}

static bool is_listed(const char *key, const char *value)
{
	JSON_EACH (item, config_get(remote.config, key))
		if (item && strcasecmp(json_object_get_string(item), value) == 0)
			return true;
	return false;
}

/* A page on another site can point its own DNS name at this server, but cannot change the Host
 * header, so only names that we know are accepted. Any port will do, because tunnels and proxies
 * change it. */
static bool is_our_host(int fd, const char *authority)
{
	bool bracketed = *authority == '[';
	const char *start = authority + bracketed, *end = strchrnul(start, bracketed ? ']' : ':');
	const char *port = end + (bracketed && *end);
	if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")]))
		return false;
	AUTO(mem) char *name = xstrndup(start, end - start);
	return tcp_is_own_address(fd, name) || strcasecmp(name, "localhost") == 0 ||
	       (remote.hostname && strcasecmp(name, remote.hostname) == 0) ||
	       is_listed("server.allowedHosts", name) ||
	       is_listed("server.allowedHosts", authority);
}

static bool is_our_origin(const char *origin, const char *authority)
{
	const char *site = str_after(origin, "http://") ?: str_after(origin, "https://");
	return (site && authority && strcasecmp(site, authority) == 0) ||
	       is_listed("server.allowedOrigins", origin);
}

bool remote_check_names(int fd, const struct message *m, struct refusal *r)
{
	const char *authority = message_header(m, "Host"), *origin = message_header(m, "Origin");
	if (authority && !is_our_host(fd, authority))
		return refuse(r, 403, "foreign_host",
			      "the Host header does not name this server; behind a proxy, add the "
			      "name to server.allowedHosts");
	if (origin && !is_our_origin(origin, authority))
		return refuse(r, 403, "foreign_origin",
			      "the Origin header names another site; if it is yours, add it to "
			      "server.allowedOrigins");
	return true;
}

const struct strv *remote_roots(void)
{
	return &remote.roots;
}

bool remote_is_in_roots(const char *canonical)
{
	return path_within_any(canonical, &remote.roots);
}

/* A missing directory is judged by what exists above it, so that no answer tells what there is
 * outside the roots. */
static bool nearest_is_in_roots(const char *directory)
{
	AUTO(mem) char *path = xstrdup(directory);
	AUTO(mem) char *canonical = NULL;
	for (char *slash; !(canonical = realpath(path, NULL)) && (slash = strrchr(path, '/'));)
		*slash = 0;
	return remote_is_in_roots(canonical);
}

static const struct narrowing {
	const char *member, *key;
	size_t field;
	const char *values[3]; /* narrowest first */
} narrowings[] = {
	{ "sandbox",
	  "sandbox.mode",
	  offsetof(struct invocation, sandbox_mode),
	  { "read-only", "workspace-write", "danger-full-access" } },
	{ "sandboxBackend",
	  "sandbox.backend",
	  offsetof(struct invocation, sandbox_backend),
	  { "auto", "native" } },
	{ "sandboxOnUnavailable",
	  "sandbox.onUnavailable",
	  offsetof(struct invocation, sandbox_on_unavailable),
	  { "deny", "run-unconfined" } },
};

static bool is_no_wider(const struct narrowing *n, const char *asked, const char *configured)
{
	for (size_t i = 0; i < COUNT(n->values) && n->values[i]; i++) {
		if (str_eq(n->values[i], asked))
			return true;
		if (!configured || str_eq(n->values[i], configured))
			break;
	}
	return false;
}

static bool narrow(struct invocation *i, json_object *sent, struct err *e)
{
	AUTO(invocation) struct invocation *plain = NULL;
	AUTO(config) struct config *config = NULL;
	if (json_first_member(json_at(sent, "mcp")))
		return fail(
			e, ERR_DENIED, 0,
			"a TCP client cannot add MCP servers; name them in the server's config");
	if (!invocation_new(i->directory, NULL, &plain, e) || !config_load(plain, &config, e))
		return false;
	for (const struct narrowing *n = narrowings; n < narrowings + COUNT(narrowings); n++) {
		const char *asked = json_str(sent, n->member);
		if (asked && !is_no_wider(n, asked, config_str(config, n->key)))
			return fail(
				e, ERR_DENIED, 0,
				"a TCP client can only narrow %s; set it in the server's config",
				n->key);
		*(char **)((char *)i + n->field) = xstrdup(asked);
	}
	return true;
}

bool remote_invocation(const char *directory, json_object *sent, struct invocation **out,
		       struct err *e)
{
	directory = directory ?: json_str(sent, "directory");
	AUTO(invocation) struct invocation *i = NULL;
	bool made = invocation_new(directory, NULL, &i, e);
	if (made ? !remote_is_in_roots(i->directory)
		 : directory && *directory == '/' && !nearest_is_in_roots(directory))
		return fail(e, ERR_DENIED, 0,
			    "%s is outside the directories that this server offers (server.roots)",
			    directory);
	if (!made || (sent && !narrow(i, sent, e)))
		return false;
	*out = TAKE(i, NULL);
	return true;
}
