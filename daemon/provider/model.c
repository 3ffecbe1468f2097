/* From a model's name, the configuration and the environment to an endpoint with its options. */
#include "daemon/provider/model.h"

#include "common/mem.h"
#include "common/net/url.h"
#include "daemon/provider/surface.h"

enum {
	SILENCE_MS = 300000,
	ATTEMPTS = 5,
	RECOVERY_WINDOW_MS = 600000,
	SECRET_SIZE_MIN = 8, /* a shorter key is a placeholder, and often a common word */
};

/* The providers that need no entry in the configuration. */
static const struct known {
	const char *name, *key_variable, *url_variable, *url, *model;
} catalog[] = {
	{ "openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1",
	  "gpt-5.6-terra" },
	{ "anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1",
	  "claude-sonnet-5-6" },
};

/* Where a model's settings come from. Any but `provider` and `env` may be NULL. */
struct sources {
	const char *provider;
	const struct strv *env;
	const struct known *known;
	json_object *entry, *model;
};

static const struct known *catalog_find(const char *name)
{
	for (size_t i = 0; i < COUNT(catalog); i++)
		if (str_eq(catalog[i].name, name))
			return &catalog[i];
	return NULL;
}

/* The options that decide `key`: the model's own if they have it, or else the provider's. */
static json_object *options(const struct sources *s, const char *key)
{
	json_object *own = json_at(s->model, "options");
	return json_object_object_get_ex(own, key, NULL) ? own : json_at(s->entry, "options");
}

/* NULL if empty. */
static const char *text_option(const struct sources *s, const char *key)
{
	const char *value = json_str(options(s, key), key);
	return value && *value ? value : NULL;
}

/* `false` and `null` are 0. */
static int64_t limit_option(const struct sources *s, const char *key, int64_t fallback)
{
	json_object *from = options(s, key);
	return json_object_object_get_ex(from, key, NULL) ? json_int(from, key, 0) : fallback;
}

static char *implied_name(json_object *providers, const struct strv *env)
{
	const char *provider = NULL, *model = NULL;
	size_t count = 0;
	JSON_MEMBERS (name, entry, providers) {
		JSON_MEMBERS (id, facts, json_at(entry, "models")) {
			provider = name;
			model = id;
			count++;
		}
	}
	if (count)
		return count == 1 ? xformat("%s/%s", provider, model) : NULL;
	for (const struct known *k = catalog; k < catalog + COUNT(catalog); k++)
		if (env_get(env, k->key_variable) ||
		    json_str(json_at(json_at(providers, k->name), "options"), "apiKey"))
			return xformat("%s/%s", k->name, k->model);
	return NULL;
}

static void keep_secret(struct model *m, const char *secret)
{
	if (strlen(secret) >= SECRET_SIZE_MIN)
		strv_add_once(&m->secrets, secret);
}

static bool names_a_secret(const char *name)
{
	return strcasestr(name, "auth") || strcasestr(name, "key") || strcasestr(name, "token") ||
	       strcasestr(name, "secret");
}

/* This modifies `query`, by splitting it in place. */
static void keep_query_secrets(struct model *m, char *query)
{
	for (char *value; (value = strsep(&query, "&"));)
		if (names_a_secret(strsep(&value, "=")) && value)
			keep_secret(m, value);
}

static bool set_url(struct model *m, const char *base)
{
	AUTO(url) CURLU *url = curl_url();
	if (curl_url_set(url, CURLUPART_URL, base, 0) != CURLUE_OK)
		return false;
	AUTO(mem) char *scheme = url_part(url, CURLUPART_SCHEME);
	AUTO(mem) char *hostname = url_part(url, CURLUPART_HOST);
	AUTO(mem) char *port = url_part(url, CURLUPART_PORT);
	AUTO(mem) char *path = url_part(url, CURLUPART_PATH);
	AUTO(mem) char *query = url_part(url, CURLUPART_QUERY);
	AUTO(mem) char *password = url_part(url, CURLUPART_PASSWORD);
	while (str_ends(path, "/"))
		path[strlen(path) - 1] = 0;
	/* Anthropic's own tools take a base without the version, and others one with it. */
	const char *version =
		m->surface == &messages_surface && !str_ends(path, "/v1") ? "/v1" : "";
	AUTO(mem) char *endpoint = xformat("%s%s/%s", path, version, m->surface->path);
	curl_url_set(url, CURLUPART_PATH, endpoint, 0);
	m->url = url_part(url, CURLUPART_URL);
	m->origin = xformat("%s://%s%s%s", scheme, hostname, *port ? ":" : "", port);
	keep_query_secrets(m, query);
	keep_secret(m, password);
	return str_eq(scheme, "http") || str_eq(scheme, "https");
}

static const struct surface *choose_surface(const struct sources *s, const char *transport,
					    bool hosted)
{
	static const struct surface *const all[] = { &chat_surface, &responses_surface,
						     &messages_surface };
	for (size_t i = 0; i < COUNT(all); i++)
		if (str_eq(json_str(s->entry, "surface"), all[i]->name))
			return all[i];
	if (str_eq(transport, "anthropic"))
		return &messages_surface;
	bool sealed = str_eq(text_option(s, "reasoningReplay"), "encrypted");
	return str_eq(transport, "openai") && (hosted || sealed) ? &responses_surface
								 : &chat_surface;
}

static bool set_endpoint(struct model *m, const struct sources *s, struct err *e)
{
	const char *transport = json_str(s->entry, "transport");
	/* An empty one is a variable that is unset, and must not fall back to another server. */
	const char *base = json_str(json_at(s->entry, "options"), "baseURL"),
		   *from = "options.baseURL";
	if (s->known) {
		transport = transport ?: s->known->name;
		if (!base) {
			from = s->known->url_variable;
			base = env_get(s->env, from) ?: s->known->url;
		}
	}
	if (!base || !*base)
		return fail(e, ERR_CONFIG, 0,
			    "provider.%s.options.baseURL is not set; give the server's address",
			    s->provider);
	m->openai_transport = str_eq(transport, "openai");
	m->openai_hosted = s->known && m->openai_transport && str_eq(base, s->known->url);
	m->surface = choose_surface(s, transport, m->openai_hosted);
	if (!set_url(m, base))
		return fail(e, ERR_CONFIG, 0, "provider %s: %s is not an http:// or https:// URL",
			    s->provider, from);
	if (s->known && str_eq(base, s->known->url) && !text_option(s, "apiKey") &&
	    !env_get(s->env, s->known->key_variable))
		return fail(e, ERR_CONFIG, 0,
			    "provider %s has no key; set %s or provider.%s.options.apiKey",
			    s->provider, s->known->key_variable, s->provider);
	return true;
}

/* Replaces any header of that name. False if either would not stay within one header. */
static bool set_header(struct model *m, const char *name, const char *prefix, const char *value)
{
	static const char blank[] = " \t\r\n";
	value += strspn(value, blank);
	size_t size = strlen(value), name_size = strlen(name);
	while (size && strchr(blank, value[size - 1]))
		size--;
	if (!name_size || name[strcspn(name, ": \t\r\n")] || strcspn(value, "\r\n") < size)
		return false;
	for (size_t i = m->headers.count; i-- > 0;)
		if (strncasecmp(m->headers.items[i], name, name_size) == 0 &&
		    m->headers.items[i][name_size] == ':')
			strv_remove(&m->headers, i);
	AUTO(mem) char *trimmed = xstrndup(value, size);
	strv_push(&m->headers, xformat("%s: %s%s", name, prefix, trimmed));
	if (names_a_secret(name))
		keep_secret(m, strrchr(trimmed, ' ') ? strrchr(trimmed, ' ') + 1 : trimmed);
	return true;
}

static bool set_headers(struct model *m, const struct sources *s, struct err *e)
{
	const char *key = text_option(s, "apiKey");
	if (!key && s->known)
		key = env_get(s->env, s->known->key_variable);
	strv_add(&m->headers, "Content-Type: application/json");
	strv_add(&m->headers, "Accept: text/event-stream");
	if (m->surface->version_header)
		strv_add(&m->headers, m->surface->version_header);
	if (key && !set_header(m, m->surface->key_header, m->surface->key_prefix, key))
		return fail(e, ERR_CONFIG, 0, "provider %s: the API key is more than one line",
			    s->provider);
	JSON_MEMBERS (name, value, json_at(options(s, "headers"), "headers")) {
		if (!set_header(m, name, "", json_object_get_string(value) ?: ""))
			return fail(e, ERR_CONFIG, 0,
				    "provider.%s.options.headers: \"%s\" needs a plain name and a "
				    "value of one line",
				    s->provider, name);
	}
	return true;
}

static void set_options(struct model *m, const struct sources *s)
{
	json_object *limit = json_at(s->model, "limit"), *retry = json_at(s->entry, "retry");
	const char *replay = text_option(s, "reasoningReplay");
	m->context_limit = json_int(limit, "context", 0);
	m->output_limit = json_int(limit, "output", 0);
	m->max_tokens = limit_option(s, "maxTokens", m->output_limit);
	m->cost = json_object_get(json_at(s->model, "cost"));
	m->body = json_object_get(json_at(options(s, "body"), "body"));
	m->reasoning_effort = xstrdup(text_option(s, "reasoningEffort"));
	m->seal_reasoning = replay ? str_eq(replay, "encrypted") : m->openai_hosted;
	m->single_text_block = str_eq(text_option(s, "responsesTextBlocks"), "single");
	m->timeout_ms = limit_option(s, "timeout", 0);
	m->header_timeout_ms = limit_option(s, "headerTimeout", SILENCE_MS);
	m->chunk_timeout_ms = limit_option(s, "chunkTimeout", SILENCE_MS);
	m->sealed_age_max_ms = limit_option(s, "reasoningReplayMaxAge", 0);
	m->attempts_max = json_int(retry, "max_attempts", ATTEMPTS);
	m->recovery_window_ms = json_int(retry, "recovery_window_ms", RECOVERY_WINDOW_MS);
}

bool model_resolve(struct config *c, const struct invocation *i, const char *name,
		   struct model **out, struct err *e)
{
	json_object *providers = config_get(c, "provider");
	AUTO(model) struct model *m = model_ref(NEW(struct model));
	m->name = xstrdup(name ?: config_str(c, "model")) ?: implied_name(providers, &i->env);
	if (!m->name)
		return fail(e, ERR_CONFIG, 0,
			    "no model is configured.\n"
			    "Set OPENAI_API_KEY or ANTHROPIC_API_KEY in the environment,\n"
			    "or set \"model\" and \"provider\" in %s/zuno.json.",
			    i->dirs.config);
	const char *slash = strchr(m->name, '/');
	if (!slash || slash == m->name || !slash[1])
		return fail(e, ERR_CONFIG, 0, "model \"%s\" is not of the form PROVIDER/MODEL",
			    m->name);
	m->id = slash + 1;
	AUTO(mem) char *provider = xstrndup(m->name, slash - m->name);
	struct sources s = { .provider = provider,
			     .env = &i->env,
			     .known = catalog_find(provider),
			     .entry = json_at(providers, provider) };
	s.model = json_at(json_at(s.entry, "models"), m->id);
	if (!s.entry && !s.known)
		return fail(e, ERR_CONFIG, 0,
			    "unknown provider \"%s\"; add it under \"provider\" in %s/zuno.json",
			    provider, i->dirs.config);
	if (!set_endpoint(m, &s, e) || !set_headers(m, &s, e))
		return false;
	set_options(m, &s);
	strv_extend(&m->env, i->env.items);
	*out = TAKE(m, NULL);
	return true;
}

struct model *model_ref(struct model *m)
{
	m->refs++;
	return m;
}

void drop_model(struct model **model)
{
	struct model *m = TAKE(*model, NULL);
	if (!m || --m->refs)
		return;
	free(m->name);
	free(m->url);
	free(m->origin);
	free(m->reasoning_effort);
	drop_strv(&m->headers);
	drop_strv(&m->secrets);
	drop_strv(&m->env);
	drop_json(&m->cost);
	drop_json(&m->body);
	free(m);
}

const char *model_name(const struct model *m)
{
	return m->name;
}

int64_t model_context_limit(const struct model *m)
{
	return m->context_limit;
}

void model_redact(const struct model *m, const char *text, struct buf *out)
{
	while (*text) {
		const char *after = NULL;
		STRV_EACH (secret, &m->secrets)
			after = after ?: str_after(text, secret);
		if (after)
			buf_add_str(out, "[redacted]");
		else
			buf_add_char(out, *text);
		text = after ?: text + 1;
	}
}
