/* The files from which other agents and editors start programs by themselves. */
#include "daemon/sandbox/autorun.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/syntax.h"
#include "daemon/sandbox/dependency_dirs.h"

#define WORKSPACE_FILE ".code-workspace"
#define IDEA_STATE "/.idea/workspace.xml"
#define VSCODE_SETTINGS "/.vscode/settings.json"
#define INSIDE(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { STATE_BYTES_MAX = 4 << 20 };

/* What a person starts by hand, such as launch.json or a slash command, is not here. Nor is what
 * its program asks about after each change, as direnv and Neovim do. */
static const struct place {
	const char *name;
	const char *const *inside; /* NULL if the whole counts */
} places[] = {
	{ ".aider.conf.yml", NULL },
	{ ".amazonq", INSIDE("mcp.json", "default.json", "cli-agents") },
	{ ".amp", INSIDE("settings.json") },
	{ ".claude", INSIDE("settings.json", "settings.local.json", "hooks") },
	{ ".clinerules", INSIDE("hooks") },
	{ ".codex", INSIDE("config.toml", "hooks.json", "hooks") },
	{ ".continue", INSIDE("mcpServers") },
	{ ".crush.json", NULL },
	{ ".cursor",
	  INSIDE("mcp.json", "hooks.json", "hooks", "environment.json", "worktrees.json") },
	{ ".devcontainer", NULL },
	{ ".devcontainer.json", NULL },
	{ ".factory", INSIDE("settings.json", "mcp.json", "hooks.json", "hooks") },
	{ ".gemini", INSIDE("settings.json", "hooks") },
	{ ".github", INSIDE("hooks", "mcp.json") },
	{ ".helix", INSIDE("languages.toml") },
	{ ".idea", INSIDE("startup.xml", "watcherTasks.xml", "workspace.xml") },
	{ ".junie", INSIDE("mcp") },
	{ ".kilocode", INSIDE("mcp.json") },
	{ ".kiro", INSIDE("settings", "hooks") },
	{ ".mcp.json", NULL },
	{ ".opencode", INSIDE("opencode.json", "opencode.jsonc", "package.json", "plugin",
			      "plugins", "tool", "tools") },
	{ ".qwen", INSIDE("settings.json") },
	{ ".roo", INSIDE("mcp.json") },
	{ ".vscode", INSIDE("tasks.json", "settings.json", "mcp.json") },
	{ ".windsurf", INSIDE("hooks.json") },
	{ ".zed", INSIDE("settings.json", "tasks.json") },
	{ "crush.json", NULL },
	{ "opencode.json", NULL },
	{ "opencode.jsonc", NULL },
};

static bool is_named(const char *part, size_t size, const char *name)
{
	return *part == *name && strlen(name) == size && memcmp(part, name, size) == 0;
}

static const struct place *place_named(const char *part, size_t size)
{
	static const struct place workspace_file = { WORKSPACE_FILE, NULL };
	for (const struct place *p = places; p < places + COUNT(places); p++)
		if (is_named(part, size, p->name))
			return p;
	size_t ending = strlen(WORKSPACE_FILE);
	return size >= ending && is_named(part + size - ending, ending, WORKSPACE_FILE)
		       ? &workspace_file
		       : NULL;
}

static const char *next_part(const char *part)
{
	part = strchrnul(part, '/');
	return part + (*part == '/');
}

static size_t unheld_size(const char *name)
{
	return strlen(name) - (str_ends(name, AUTORUN_HELD) ? strlen(AUTORUN_HELD) : 0);
}

/* Packages often ship their authors' editor settings. Nobody opens them as a project, and they
 * must stay free to be unpacked and removed. */
bool autorun_starts_at(const char *directory, const char *name)
{
	if (!place_named(name, unheld_size(name)))
		return false;
	for (const char *part = directory; *part; part = next_part(part))
		if (is_dependency_directory(part, strcspn(part, "/")))
			return false;
	return true;
}

bool autorun_covers(const char *relative)
{
	for (const char *part = relative; *part; part = next_part(part)) {
		size_t size = strcspn(part, "/");
		const struct place *p = place_named(part, size);
		if (p && !p->inside)
			return true;
		for (const char *const *inner = p ? p->inside : NULL; inner && *inner; inner++)
			if (path_within(next_part(part), *inner))
				return true;
		if (is_dependency_directory(part, size))
			break;
	}
	return false;
}

void autorun_list_possible(const char *entry, struct strv *out)
{
	const struct place *p = place_named(path_name(entry), strlen(path_name(entry)));
	if (p && !p->inside)
		strv_add(out, entry);
	for (const char *const *inner = p ? p->inside : NULL; inner && *inner; inner++)
		strv_push(out, path_join(entry, *inner));
}

void autorun_list_present(const struct strv *entries, struct strv *out)
{
	AUTO(strv) struct strv possible = { 0 };
	STRV_EACH (entry, entries)
		autorun_list_possible(entry, &possible);
	STRV_EACH (path, &possible)
		if (access(path, F_OK) == 0)
			strv_add(out, path);
}

void autorun_list_held(const struct strv *entries, struct strv *out)
{
	AUTO(strv) struct strv possible = { 0 };
	STRV_EACH (entry, entries) {
		if (str_ends(entry, AUTORUN_HELD))
			strv_add_once(out, entry);
		autorun_list_possible(entry, &possible);
	}
	STRV_EACH (path, &possible) {
		AUTO(mem) char *held = xformat("%s" AUTORUN_HELD, path);
		struct stat st;
		if (lstat(held, &st) == 0)
			strv_add_once(out, held);
	}
	strv_sort(out);
}

bool autorun_is_rewritten(const char *path)
{
	return str_ends(path, IDEA_STATE);
}

/* Whether all of VS Code's settings are of those that only say how text is shown, saved and
 * searched. Any other may name a program, since every extension adds its own. */
static bool are_cosmetic(json_object *settings)
{
	static const char *const groups[] = { "editor.", "diffEditor.", "explorer.", "files.",
					      "search." };
	JSON_MEMBERS (key, value, settings) {
		bool cosmetic = *key == '[' && are_cosmetic(value); /* for one language */
		for (size_t i = 0; i < COUNT(groups); i++)
			cosmetic = cosmetic || str_after(key, groups[i]);
		if (!cosmetic)
			return false;
	}
	return json_object_is_type(settings, json_type_object);
}

bool autorun_is_armed(const char *path)
{
	AUTO(strv) struct strv names = { 0 };
	if (file_list(path, &names))
		return names.count;
	bool is_state = autorun_is_rewritten(path);
	AUTO(buf) struct buf text = { 0 };
	struct err ignored;
	if ((!is_state && !str_ends(path, VSCODE_SETTINGS)) ||
	    !file_read(path, STATE_BYTES_MAX, &text, &ignored) ||
	    strlen(buf_str(&text)) != text.size)
		return true;
	/* JetBrains' IDEs keep private start-up tasks in the file that holds the window's state. */
	if (is_state)
		return strstr(buf_str(&text), "ProjectStartup");
	/* VS Code also ends a comment at U+2028 and U+2029, and would read on from there. */
	AUTO(json) json_object *settings = NULL;
	return strstr(buf_str(&text), "\u2028") || strstr(buf_str(&text), "\u2029") ||
	       !jsonc_parse(buf_str(&text), &settings, &ignored) || !are_cosmetic(settings);
}
