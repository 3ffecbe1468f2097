/* The running language servers: starting, sharing and ending them, and answering what they ask. */
#include "daemon/lsp/server.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/digest.h"
#include "daemon/process/environment.h"
#include "daemon/process/rpc_child.h"
#include "daemon/sandbox/policy.h"

enum {
	SERVERS_MAX = 8,
	IDLE_MS = 5 * 60 * 1000,
	TIMEOUT_MS = 30 * 1000,
	WORKING_MAX = 32,
	TOKEN_MAX = 256,
};

/* Nothing here lets a server change a file. Positions are in UTF-16, which every server has. */
static const char capabilities[] =
	"{'general': {'positionEncodings': ['utf-16']},"
	" 'window': {'workDoneProgress': true},"
	" 'workspace': {'applyEdit': false, 'configuration': true, 'workspaceFolders': true,"
	"               'symbol': {}, 'didChangeWatchedFiles': {'dynamicRegistration': true}},"
	" 'textDocument': {'synchronization': {'didSave': true}, 'references': {},"
	"                  'definition': {'linkSupport': true},"
	"                  'hover': {'contentFormat': ['plaintext', 'markdown']},"
	"                  'documentSymbol': {'hierarchicalDocumentSymbolSupport': true},"
	"                  'publishDiagnostics': {'versionSupport': true,"
	"                                         'relatedInformation': true}}}";

/* Those that are alive, the least recently used first. */
static TAILQ_HEAD(, lsp_server) servers = TAILQ_HEAD_INITIALIZER(servers);
static size_t server_count;

uint64_t lsp_timeout_ms(const struct program *p)
{
	return json_int(p->entry, "timeout", TIMEOUT_MS);
}

static void tell_users(struct lsp_server *s)
{
	struct lsp_user *u;
	TAILQ_FOREACH (u, &s->users, link)
		u->on_news(u);
}

static void server_on_close(uv_handle_t *idle)
{
	struct lsp_server *s = OWNER(idle, struct lsp_server, idle);
	drop_documents(&s->documents);
	drop_snapshot(&s->snapshot);
	drop_strv(&s->working);
	drop_json(&s->capabilities);
	drop_json(&s->settings);
	free(s->problem);
	free(s->identity);
	free(s->session);
	free(s->workspace);
	free(s);
}

void lsp_server_stop(struct lsp_server *s, const char *why)
{
	if (s->problem)
		return;
	s->problem = xstrdup(why);
	TAILQ_REMOVE(&servers, s, link);
	server_count--;
	/* It has nothing to save, so its answer is not awaited. */
	jsonrpc_call(s->rpc, "shutdown", NULL, 0, NULL, NULL);
	jsonrpc_notify(s->rpc, "exit", NULL);
	jsonrpc_close(TAKE(s->rpc, NULL));
	tell_users(s);
	if (TAILQ_EMPTY(&s->users))
		uv_close((uv_handle_t *)&s->idle, server_on_close);
}

static void server_on_idle(uv_timer_t *idle)
{
	lsp_server_stop(OWNER(idle, struct lsp_server, idle), "it was idle");
}

static void server_on_end(void *data, const char *problem)
{
	lsp_server_stop(data, problem ?: "it closed its output");
}

static json_object *folders_of(const struct lsp_server *s)
{
	AUTO(mem) char *uri = lsp_uri_of(s->workspace);
	const char *name = path_name(s->workspace);
	json_object *folders = json_object_new_array();
	json_set(json_push(folders, json_strings("uri", uri)), "name",
		 json_new_text(name, strlen(name)));
	return folders;
}

/* A section is a dotted path into the entry's `settings`. */
static json_object *settings_for(const struct lsp_server *s, json_object *items)
{
	json_object *values = json_object_new_array();
	JSON_EACH (item, items) {
		AUTO(mem) char *section = xstrdup(json_str(item, "section") ?: "");
		json_object *value = s->settings;
		for (char *rest = section, *key; (key = strsep(&rest, ".")) && *key;)
			value = json_at(value, key);
		json_push(values, json_object_get(value));
	}
	return values;
}

/* Work counts from when its token is made, which a server may wait for before it reports. */
static void note_work(struct lsp_server *s, json_object *params, bool over)
{
	const char *token = json_object_get_string(json_at(params, "token")) ?: "";
	if (!over && s->working.count < WORKING_MAX && strlen(token) < TOKEN_MAX)
		strv_add_once(&s->working, token);
	for (size_t i = s->working.count; over && i-- > 0;)
		if (str_eq(s->working.items[i], token)) {
			strv_remove(&s->working, i);
			tell_users(s);
		}
}

static json_object *edit_refusal(void)
{
	json_object *answer = json_strings("failureReason", "this client applies no edits");
	json_set_bool(answer, "applied", false);
	return answer;
}

static void server_on_request(void *data, json_object *id, const char *method, json_object *params)
{
	struct lsp_server *s = data;
	bool begins_work = str_eq(method, "window/workDoneProgress/create");
	if (begins_work)
		note_work(s, params, false);
	if (str_eq(method, "workspace/configuration"))
		jsonrpc_reply(s->rpc, id, settings_for(s, json_at(params, "items")));
	else if (str_eq(method, "workspace/workspaceFolders"))
		jsonrpc_reply(s->rpc, id, folders_of(s));
	else if (str_eq(method, "workspace/applyEdit"))
		jsonrpc_reply(s->rpc, id, edit_refusal());
	else if (begins_work || str_eq(method, "window/showMessageRequest") ||
		 str_eq(method, "client/registerCapability") ||
		 str_eq(method, "client/unregisterCapability"))
		jsonrpc_reply(s->rpc, id, NULL);
	else
		jsonrpc_refuse(s->rpc, id, JSONRPC_NO_METHOD, "this client has no such method");
}

static void server_on_notification(void *data, const char *method, json_object *params)
{
	struct lsp_server *s = data;
	if (str_eq(method, "$/progress"))
		note_work(s, params, str_eq(json_str(json_at(params, "value"), "kind"), "end"));
	else if (str_eq(method, "textDocument/publishDiagnostics") &&
		 documents_on_published(&s->documents, params))
		tell_users(s);
}

static void server_on_abandoned(void *data, int64_t id)
{
	json_object *params = json_object_new_object();
	json_set_int(params, "id", id);
	jsonrpc_notify(((struct lsp_server *)data)->rpc, "$/cancelRequest", params);
}

static void server_on_initialized(void *data, json_object *result,
				  const struct jsonrpc_error *error)
{
	struct lsp_server *s = data;
	if (error) {
		AUTO(mem) char *why = xformat("it did not start: %.1500s", error->message);
		lsp_server_stop(s, why);
		return;
	}
	s->capabilities =
		json_object_get(json_at(result, "capabilities")) ?: json_object_new_object();
	json_object *sync = json_at(s->capabilities, "textDocumentSync");
	s->documents.wants_save = json_flag(sync, "save") ||
				  json_object_is_type(json_at(sync, "save"), json_type_object);
	jsonrpc_notify(s->rpc, "initialized", json_object_new_object());
	json_object *change = json_object_new_object();
	json_set(change, "settings", json_object_get(s->settings) ?: json_object_new_object());
	jsonrpc_notify(s->rpc, "workspace/didChangeConfiguration", change);
	tell_users(s);
}

static void initialize(struct lsp_server *s, const struct program *p)
{
	AUTO(mem) char *root = lsp_uri_of(s->workspace);
	json_object *params = json_strings("rootUri", root);
	/* A server exits when it cannot find this process, and in a sandbox it could not. */
	json_set(params, "processId", NULL);
	json_set(params, "clientInfo", json_strings("name", "zuno", "version", ZUNO_VERSION));
	json_set(params, "workspaceFolders", folders_of(s));
	json_set(params, "capabilities", json_tokener_parse(capabilities));
	json_object *options = json_at(p->entry, "initialization");
	if (options)
		json_set(params, "initializationOptions", json_object_get(options));
	jsonrpc_call(s->rpc, "initialize", params, lsp_timeout_ms(p), server_on_initialized, s);
}

/* A server remembers what it was shown, so it is shared only where all of this is the same: the
 * entry, the session, the agents, the environment, the policy, and the very files that the policy
 * hid when the sandbox was built. */
static struct digest identity_of(const struct authority *a, const struct program *p,
				 const struct launch *l)
{
	AUTO(buf) struct buf facts = { 0 };
	buf_printf(&facts, "%s %d", json_text(p->entry, NULL), a->resolution.kind);
	for (const struct authority *each = a; each; each = each->parent)
		buf_printf(&facts, " %s", each->contract->name);
	AUTO(policy) struct sandbox_policy policy = { 0 };
	policy_for(&a->policy, POLICY_HELPER, &policy);
	policy_encode(&policy, &facts);
	STRV_EACH (path, &policy.hidden) {
		struct stat st;
		buf_printf(&facts, " %ju", stat(path, &st) == 0 ? (uintmax_t)st.st_ino : 0);
	}
	AUTO(strv) struct strv env = { 0 };
	environment_build(a, l, &env);
	STRV_EACH (entry, &env)
		buf_add(&facts, entry, strlen(entry) + 1);
	return digest_of(facts.data, facts.size);
}

static bool make_room(struct err *e)
{
	struct lsp_server *s;
	TAILQ_FOREACH (s, &servers, link)
		if (server_count == SERVERS_MAX && TAILQ_EMPTY(&s->users)) {
			lsp_server_stop(s, "another needed its place");
			break;
		}
	return server_count < SERVERS_MAX ||
	       fail(e, ERR_CONFLICT, 0, "%d language servers are at work already; try again soon",
		    SERVERS_MAX);
}

static struct lsp_server *start(struct authority *a, const struct program *p,
				const struct launch *l, const char *identity, struct err *e)
{
	static const struct jsonrpc_ops ops = { server_on_request, server_on_notification,
						server_on_abandoned, server_on_end,
						.lenient = true };
	AUTO(mem) struct lsp_server *s = NEW(struct lsp_server);
	if (!make_room(e) || !(s->rpc = rpc_child_start(a, l, FRAMING_LENGTH, &ops, s, e)))
		return NULL;
	s->identity = xstrdup(identity);
	s->session = xstrdup(a->policy.confinement.session);
	s->workspace = xstrdup(a->policy.confinement.workspace);
	s->settings = json_object_get(json_at(p->entry, "settings"));
	documents_init(&s->documents, s->rpc);
	TAILQ_INIT(&s->users);
	uv_timer_init(uv_default_loop(), &s->idle);
	server_count++;
	initialize(s, p);
	return TAKE(s, NULL);
}

bool lsp_join(struct lsp_user *u, struct authority *a, const struct program *p, struct err *e)
{
	AUTO(strv) struct strv argv = { 0 };
	json_to_strv(json_at(p->entry, "command"), &argv);
	struct launch launch = { .argv = &argv,
				 .unattended = true,
				 .read_only = true,
				 .environment = json_at(p->entry, "environment") };
	struct digest identity = identity_of(a, p, &launch);
	struct lsp_server *s;
	TAILQ_FOREACH (s, &servers, link)
		if (str_eq(s->identity, identity.hex))
			break;
	if (s)
		TAILQ_REMOVE(&servers, s, link);
	else if (!(s = start(a, p, &launch, identity.hex, e)))
		return false;
	TAILQ_INSERT_TAIL(&servers, s, link);
	TAILQ_INSERT_TAIL(&s->users, u, link);
	uv_timer_stop(&s->idle);
	u->server = s;
	return true;
}

bool lsp_has_turn(const struct lsp_user *u)
{
	const struct lsp_server *s = u->server;
	return !s->problem && s->capabilities && TAILQ_FIRST(&s->users) == u;
}

void lsp_leave(struct lsp_user *u)
{
	struct lsp_server *s = TAKE(u->server, NULL);
	TAILQ_REMOVE(&s->users, u, link);
	if (!TAILQ_EMPTY(&s->users))
		tell_users(s);
	else if (s->problem)
		uv_close((uv_handle_t *)&s->idle, server_on_close);
	else
		uv_timer_start(&s->idle, server_on_idle, IDLE_MS, 0);
}

void lsp_forget(const char *session)
{
	for (struct lsp_server *s = TAILQ_FIRST(&servers), *next; s; s = next) {
		next = TAILQ_NEXT(s, link);
		if (str_eq(s->session, session))
			lsp_server_stop(s, "its session has ended");
	}
}
