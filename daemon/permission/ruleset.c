/* Building the ordered rules, each with the ways to spell what it names. */
#include "daemon/permission/ruleset.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/permission/secret_files.h"
#include "daemon/sandbox/credentials.h"

#include <assert.h>

#define BUILT_IN "built-in"

enum resource_kind { RESOURCE_NAME, RESOURCE_COMMAND, RESOURCE_PATH, RESOURCE_DIRECTORY };

static const struct {
	const char *name;
	enum resource_kind kind;
} keys[] = {
	{ "shell", RESOURCE_COMMAND },
	{ "read", RESOURCE_PATH },
	{ "edit", RESOURCE_PATH },
	{ "external_directory", RESOURCE_DIRECTORY },
	{ "git_metadata", RESOURCE_COMMAND },
	{ "list", RESOURCE_PATH },
	{ "lsp", RESOURCE_PATH },
	{ "webfetch", RESOURCE_NAME },
};

static const struct {
	const char *permission, *pattern, *action;
} defaults[] = {
	{ "*", "*", "allow" },
	{ "external_directory", "*", "ask" },
	{ "git_metadata", "*", "ask" },
	{ "webfetch", "*", "ask" },
};

unsigned permission_key(const char *permission)
{
	for (size_t i = 0; i < COUNT(keys); i++)
		if (str_eq(keys[i].name, permission))
			return 1U << i;
	return 0;
}

static bool keys_include(unsigned set, enum resource_kind kind)
{
	for (size_t i = 0; i < COUNT(keys); i++)
		if (set >> i & 1 && keys[i].kind == kind)
			return true;
	return false;
}

bool permission_takes_paths(const char *permission)
{
	return keys_include(permission_key(permission), RESOURCE_PATH);
}

char *rule_path_normal(const char *path)
{
	char *normal = xstrdup(path), *end = normal;
	if (*path == '/' || *path == '\\')
		*end++ = '/';
	for (const char *start = end; *path;) {
		size_t size = strcspn(path, "/\\");
		if (size > (*path == '.')) {
			if (end > start)
				*end++ = '/';
			end = mempcpy(end, path, size);
		}
		path += size + (path[size] != 0);
	}
	*end = 0;
	return normal;
}

static const char *keep(struct ruleset *r, const char *text)
{
	strv_add(&r->texts, text);
	return r->texts.items[r->texts.count - 1];
}

static void add_spelling(struct ruleset *r, struct rule_entry *entry, int kind, char *take_text)
{
	for (size_t i = 0; i < entry->spelling_count; i++) {
		if (str_eq(entry->spellings[i].pattern.text, take_text)) {
			free(take_text);
			return;
		}
	}
	strv_push(&r->texts, take_text);
	struct pattern pattern = pattern_of(take_text, strlen(take_text));
	*PUSH(entry->spellings, entry->spelling_count) = (struct spelling){ pattern, kind };
	entry->needs &= pattern_needs(&pattern);
}

/* A deny that names a directory covers what is in it. */
static void add_path(struct ruleset *r, struct rule_entry *entry, int kind, const char *path)
{
	add_spelling(r, entry, kind, xstrdup(path));
	if (entry->rule.action == ACTION_DENY && *path && !str_ends(path, "*"))
		add_spelling(r, entry, kind, path_join(path, "*"));
}

/* An allow gets only the spelling that was written, since matching too much would grant too much.
 * An ask or a deny gets every spelling that could mean the same file, since matching too little
 * would let the file through. */
static void add_path_spellings(struct ruleset *r, struct rule_entry *entry, const char *home)
{
	AUTO(mem) char *path = rule_path_normal(entry->rule.pattern);
	if (*path == '~' || *path == '$') {
		AUTO(mem) char *written = path;
		path = path_expand("", home, written);
	}
	add_path(r, entry, SPELLING_WHOLE, path);
	if (entry->rule.action == ACTION_ALLOW || *path == '*')
		return;
	AUTO(mem) char *clean = path_clean("", path);
	add_path(r, entry, SPELLING_WHOLE, clean);
	if (*clean != '/') {
		AUTO(mem) char *deep = path_join("*", clean);
		add_path(r, entry, SPELLING_ANY_DEPTH, deep);
	} else if (entry->rule.action == ACTION_DENY && entry->origin != ORIGIN_BUILT_IN) {
		/* A tail that starts with a wildcard would name every file. */
		for (const char *at = clean; (at = strchr(at, '/')) && *++at;)
			if (*at != '*' && *at != '?')
				add_spelling(r, entry, SPELLING_TAIL, xstrdup(at));
	}
}

/* `git *` also names a bare `git`, and a deny for `./deploy.sh` names it by any path. */
static void add_command_spellings(struct ruleset *r, struct rule_entry *entry, int kind,
				  const char *pattern)
{
	add_spelling(r, entry, kind, xstrdup(pattern));
	if (str_ends(pattern, " *"))
		add_spelling(r, entry, kind, xstrndup(pattern, strlen(pattern) - 2));
	const char *slash = memrchr(pattern, '/', strcspn(pattern, " *?"));
	if (slash && entry->rule.action != ACTION_ALLOW && !strchr(" *?", slash[1]))
		add_command_spellings(r, entry, *pattern == '/' ? SPELLING_WHOLE : SPELLING_PROGRAM,
				      slash + 1);
}

static void add_rule(struct ruleset *r, const struct config_rule *from, bool built_in)
{
	struct rule_entry *entry = PUSH(r->entries, r->count);
	entry->rule = (struct rule){
		.permission = keep(r, from->permission),
		.pattern = keep(r, from->pattern),
		.action = str_eq(from->action, "allow") ? ACTION_ALLOW
			  : str_eq(from->action, "ask") ? ACTION_ASK
							: ACTION_DENY,
		.source = keep(r, from->source),
	};
	entry->origin = built_in			   ? ORIGIN_BUILT_IN
			: from->standing == RULE_UNTRUSTED ? ORIGIN_UNTRUSTED
							   : ORIGIN_TRUSTED;
	entry->needs = SKETCH_ANY;
	entry->catch_all = *from->pattern && !from->pattern[strspn(from->pattern, "*")];
	for (size_t i = 0; i < COUNT(keys); i++)
		entry->keys |= (unsigned)pattern_match_str(from->permission, keys[i].name) << i;

	if (!built_in || *from->pattern != '~')
		add_spelling(r, entry, SPELLING_WHOLE, xstrdup(from->pattern));
	if (keys_include(entry->keys, RESOURCE_COMMAND))
		add_command_spellings(r, entry, SPELLING_WHOLE, from->pattern);
	if (keys_include(entry->keys, RESOURCE_PATH) ||
	    keys_include(entry->keys, RESOURCE_DIRECTORY))
		STRV_EACH (home, &r->homes)
			add_path_spellings(r, entry, home);
}

static void add_built_in(struct ruleset *r, const char *permission, const char *pattern,
			 const char *action)
{
	add_rule(r, &(struct config_rule){ permission, pattern, action, BUILT_IN, RULE_TRUSTED },
		 true);
}

struct ruleset *ruleset_new(const struct config_rule *shared, size_t count,
			    const struct config_rule *own, size_t own_count, const char *home)
{
	struct ruleset *r = NEW(struct ruleset);
	AUTO(mem) char *real_home = realpath(home, NULL);
	strv_add(&r->homes, home);
	strv_add_once(&r->homes, real_home ? real_home : home);

	for (size_t i = 0; i < COUNT(defaults); i++)
		add_built_in(r, defaults[i].permission, defaults[i].pattern, defaults[i].action);
	for (const struct secret_file *file = secret_files; file->pattern; file++)
		if (!file->unasked)
			add_built_in(r, "read", file->pattern, "ask");
	for (const char *const *template = secret_templates; *template; template ++)
		add_built_in(r, "read", *template, "allow");
	for (const char *const *store = credential_stores; *store; store++) {
		AUTO(mem) char *pattern = path_join("~", *store);
		add_built_in(r, "read", pattern, "deny");
		add_built_in(r, "edit", pattern, "deny");
	}
	for (size_t i = 0; i < count; i++)
		if (shared[i].standing != RULE_MANAGED)
			add_rule(r, &shared[i], false);
	for (size_t i = 0; i < own_count; i++)
		add_rule(r, &own[i], false);
	for (size_t i = 0; i < count; i++)
		if (shared[i].standing == RULE_MANAGED)
			add_rule(r, &shared[i], false);
	return r;
}

struct ruleset *ruleset_for(const struct config *c, const char *agent, const char *home)
{
	size_t count, own_count = 0;
	AUTO(mem) struct config_rule *shared = config_list_rules(c, NULL, &count);
	AUTO(mem) struct config_rule *own = agent ? config_list_rules(c, agent, &own_count) : NULL;
	struct ruleset *r = ruleset_new(shared, count, own, own_count, home);
	r->agent = xstrdup(agent);
	if (config_trusted(c))
		r->trusted = ruleset_for(config_trusted(c), agent, home);
	return r;
}

static void release_list(void *first)
{
	drop_ruleset(&(struct ruleset *){ first });
}

const struct ruleset *ruleset_get(struct config *c, const char *agent, const char *home)
{
	struct ruleset *r = config_attached(c, release_list);
	if (!r)
		config_attach(c, release_list, r = ruleset_for(c, agent, home));
	for (; !str_eq(r->agent, agent); r = r->next)
		r->next = r->next ?: ruleset_for(c, agent, home);
	assert(str_eq(r->homes.items[0], home));
	return r;
}

void drop_ruleset(struct ruleset **rules)
{
	AUTO(mem) struct ruleset *r = TAKE(*rules, NULL);
	if (!r)
		return;
	for (size_t i = 0; i < r->count; i++)
		free(r->entries[i].spellings);
	free(r->entries);
	free(r->agent);
	drop_ruleset(&r->trusted);
	drop_ruleset(&r->next);
	drop_strv(&r->homes);
	drop_strv(&r->texts);
}
