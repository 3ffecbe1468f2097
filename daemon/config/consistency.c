/* Checking what only the merged configuration can show: keys that contradict each other. */
#include "common/path.h"
#include "daemon/config/agents.h"
#include "daemon/config/layer.h"

#include <ctype.h>

static const char *source_of(const struct config *c, json_object *value)
{
	return origin_of(c, value)->layer->source;
}

static bool check_sandbox(const struct config *c, struct err *e)
{
	const char *denier = config_source(c, "sandbox.network");
	if (str_eq(config_str(c, "sandbox.mode"), "danger-full-access") && denier &&
	    str_eq(config_str(c, "sandbox.network"), "deny"))
		return fail(
			e, ERR_CONFIG, 0,
			"sandbox.mode \"danger-full-access\" (from %s) uses the host's network "
			"and cannot enforce sandbox.network \"deny\" (from %s); remove one of them",
			config_source(c, "sandbox.mode"), denier);
	return true;
}

/* An entry that can never match would otherwise fail without a word. */
static bool check_sandbox_lists(const struct config *c, struct err *e)
{
	JSON_EACH (item, config_get(c, "sandbox.hiddenPaths"))
		if (strstr(json_object_get_string(item), "**"))
			return fail(
				e, ERR_CONFIG, 0,
				"%s: sandbox.hiddenPaths does not search a tree, as \"%s\" would; a `*` matches within one name",
				source_of(c, item), json_object_get_string(item));
	JSON_EACH (item, config_get(c, "sandbox.allowedDomains")) {
		const char *entry = json_object_get_string(item);
		if (strpbrk(str_after(entry, "*.") ?: entry, "*/@, "))
			return fail(e, ERR_CONFIG, 0,
				    "%s: sandbox.allowedDomains cannot match \"%s\"; write "
				    "`example.org`, `*.example.org` or `example.org:443`",
				    source_of(c, item), entry);
	}
	return true;
}

/* A relative entry would admit whichever checkout zuno starts in. */
static bool check_trust(const struct config *c, struct err *e)
{
	JSON_EACH (item, config_get(c, "trust.project_host_commands")) {
		AUTO(mem) char *path = path_expand("", c->dirs.home, json_object_get_string(item));
		if (*path != '/')
			return fail(e, ERR_CONFIG, 0,
				    "%s: each path of trust.project_host_commands must start with "
				    "`/` or `~`",
				    source_of(c, item));
	}
	return true;
}

static bool check_provider(const char *name, json_object *provider, struct err *e)
{
	json_object *options = json_at(provider, "options");
	const char *transport = json_str(provider, "transport");
	const char *surface = json_str(provider, "surface");
	if (transport && surface && str_eq(transport, "anthropic") != str_eq(surface, "messages"))
		return fail(e, ERR_CONFIG, 0,
			    "transport \"%s\" has no surface \"%s\"; `messages` goes with "
			    "`anthropic`, and `chat` and `responses` with the others",
			    transport, surface);
	bool catalog = str_eq(name, "openai") && !json_at(options, "baseURL");
	bool is_openai = transport ? str_eq(transport, "openai") : catalog;
	bool is_responses = surface ? str_eq(surface, "responses") : catalog;
	if (str_eq(json_str(options, "reasoningReplay"), "encrypted") &&
	    !(is_openai && is_responses))
		return fail(
			e, ERR_CONFIG, 0,
			"options.reasoningReplay \"encrypted\" needs the Responses API, and a "
			"baseURL alone means Chat Completions; set \"transport\": \"openai\" and "
			"\"surface\": \"responses\"");
	return true;
}

bool config_entry_is_off(json_object *entry)
{
	return json_flag(entry, "disabled") ||
	       (json_at(entry, "enabled") && !json_flag(entry, "enabled"));
}

static bool check_program(UNUSED const char *name, json_object *entry, struct err *e)
{
	json_object *command = json_at(entry, "command");
	return config_entry_is_off(entry) ||
	       (json_count(command) &&
		json_object_get_string_len(json_object_array_get_idx(command, 0))) ||
	       fail(e, ERR_CONFIG, 0, "needs a `command`: the program, then its arguments");
}

static bool check_mcp(const char *name, json_object *entry, struct err *e)
{
	const char *type = json_str(entry, "type");
	bool remote = json_at(entry, "url");
	if (config_entry_is_off(entry))
		return true;
	if (remote == (json_at(entry, "command") != NULL) ||
	    (type && remote != str_eq(type, "remote")))
		return fail(e, ERR_CONFIG, 0,
			    "needs either a `command` (type `local`) or a `url` (type `remote`)");
	return remote || check_program(name, entry, e);
}

bool config_check_mcp(json_object *servers, struct err *e)
{
	AUTO(json) json_object *layer = json_object_new_object();
	json_set(layer, "mcp", json_object_get(servers));
	if (!validate_layer(layer, true, e))
		return false;
	JSON_MEMBERS (name, entry, servers)
		if (!check_mcp(name, entry, e))
			return fail_in(e, "mcp.%s", name);
	return true;
}

static bool check_agent(const char *name, json_object *agent, struct err *e)
{
	bool plain = isalnum((unsigned char)*name) && strlen(name) <= 64;
	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("-_.", *at);
	if (!plain)
		return fail(e, ERR_CONFIG, 0,
			    "name an agent with up to 64 letters, digits, `-`, `_` and `.`");
	const struct builtin_agent *builtin = builtin_agent(name);
	if (builtin && builtin->read_only && json_at(agent, "readOnly") &&
	    !json_flag(agent, "readOnly"))
		return fail(
			e, ERR_CONFIG, 0,
			"this built-in agent is always read-only; remove readOnly, or define an "
			"agent of another name");
	return true;
}

static const struct {
	const char *key;
	bool (*check)(const char *name, json_object *entry, struct err *e);
} collections[] = {
	{ "provider", check_provider }, { "agent", check_agent },
	{ "mcp", check_mcp },		{ "lsp", check_program },
	{ "formatter", check_program }, { "productAgent", check_program },
};

bool consistency_check(const struct config *c, struct err *e)
{
	for (size_t i = 0; i < COUNT(collections); i++)
		JSON_MEMBERS (name, entry, config_get(c, collections[i].key))
			if (!collections[i].check(name, entry, e))
				return fail_in(e, "%s: %s.%s", source_of(c, entry),
					       collections[i].key, name);
	return check_sandbox(c, e) && check_sandbox_lists(c, e) && check_trust(c, e);
}
