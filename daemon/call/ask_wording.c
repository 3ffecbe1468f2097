/* What a permission request says to a person. */
#include "daemon/call/ask_wording.h"

#include "common/mem.h"
#include "daemon/format/edit/diff_hunks.h"

struct phrase {
	const char *key, *question;
};

static const struct phrase by_permission[] = {
	{ "shell", "Run this command?" },
	{ "git_metadata", "Change the Git repository?" },
	{ "external_directory", "Go outside the workspace?" },
	{ "edit", "Make this change?" },
	{ "read", "Read this?" },
	{ "list", "List this directory?" },
	{ "glob", "Search for these files?" },
	{ "grep", "Search for this text?" },
	{ "webfetch", "Fetch this page?" },
	{ "task", "Start this subagent?" },
	{ "skill", "Load this skill?" },
	{ 0 },
};

static const struct phrase by_git_verb[] = {
	{ "add", "Stage changes in Git?" },	 { "commit", "Commit to Git?" },
	{ "fetch", "Fetch from a Git remote?" }, { "pull", "Pull from a Git remote?" },
	{ "push", "Push to a Git remote?" },	 { "merge", "Merge in Git?" },
	{ "rebase", "Rebase in Git?" },		 { 0 },
};

static const struct phrase *phrase_for(const struct phrase *table, const char *key)
{
	while (table->key && !str_eq(table->key, key))
		table++;
	return table;
}

/* Only a plainly spelled command is named: where quoting comes before the verb, a word of some
 * value could pass for it. */
static const struct phrase *git_phrase(const char *command)
{
	const char *rest = str_after(command, "git ") ?: "";
	for (const char *value; (value = str_after(rest, "-C ") ?: str_after(rest, "-c "));) {
		size_t size = strcspn(value, " \t'\"\\$`{");
		rest = size && value[size] == ' ' ? value + size + 1 : "";
	}
	AUTO(mem) char *verb = xstrndup(rest, strcspn(rest, " "));
	return phrase_for(by_git_verb, verb);
}

/* NULL unless one question is true of all the commands. Staging goes unsaid beside another verb. */
static const char *git_question(const struct strv *commands)
{
	const struct phrase *named = NULL;
	STRV_EACH (command, commands) {
		const struct phrase *p = git_phrase(command);
		if (!named || str_eq(named->key, "add"))
			named = p;
		else if (p != named && !str_eq(p->key, "add"))
			return NULL;
	}
	return named ? named->question : NULL;
}

static const char *question_for(const struct ask *ask)
{
	bool git = str_eq(ask->permission, "git_metadata");
	const char *question = git ? git_question(&ask->patterns) : NULL;
	return question ?: phrase_for(by_permission, ask->permission)->question ?: "Use this tool?";
}

static json_object *add_field(json_object *fields, const char *kind, const char *label,
			      const char *text)
{
	return json_push(fields, json_strings("kind", kind, "label", label, "text", text));
}

/* Flags the bytes of each place where piece stands in text. False if there is none. */
static bool mark(bool *marks, const char *text, const char *piece)
{
	size_t size = strlen(piece);
	const char *first = size ? strstr(text, piece) : NULL;
	for (const char *at = first; at; at = strstr(at + size, piece))
		memset(marks + (at - text), true, size);
	return first;
}

/* The title cut into runs, of which every second one is marked. */
static json_object *pieces_of(const char *title, const bool *marks)
{
	json_object *pieces = json_object_new_array();
	bool marked = false;
	for (size_t at = 0, end = 0; title[at]; at = end, marked = !marked) {
		while (title[end] && marks[end] == marked)
			end++;
		json_push(pieces, json_new_text(title + at, end - at));
	}
	return pieces;
}

/* The gate may spell a piece otherwise than the call does. Those go to `unmarked`. */
static void add_subject(json_object *fields, const struct ask *ask, const struct ask_subject *s,
			struct strv *unmarked)
{
	const char *title = s->title ?: "";
	AUTO(mem) bool *marks = xalloc(strlen(title) + 1);
	STRV_EACH (pattern, &ask->patterns)
		if (!mark(marks, title, pattern))
			strv_add(unmarked, pattern);
	json_set(add_field(fields, "subject", s->tool, title), "pieces", pieces_of(title, marks));
}

static void add_preview(json_object *fields, const struct ask *ask, json_object *preview)
{
	if (!preview && str_eq(ask->permission, "edit"))
		add_field(fields, "text", "diff", "none can be shown for this change");
	JSON_MEMBERS (name, value, preview) {
		bool is_diff = str_eq(name, "diff");
		json_object *field = add_field(fields, is_diff ? "diff" : "text", name,
					       json_object_get_string(value));
		if (is_diff)
			json_set(field, "hunks", diff_hunks(json_object_get_string(value)));
	}
}

void ask_add_wording(json_object *request, const struct ask *ask, const struct concern *cause,
		     const struct ask_subject *subject)
{
	json_set_str(request, "question", question_for(ask));
	json_object *fields = json_set(request, "fields", json_object_new_array());
	AUTO(strv) struct strv unmarked = { 0 };
	add_subject(fields, ask, subject, &unmarked);
	add_preview(fields, ask, subject->preview);
	STRV_EACH (pattern, &unmarked)
		add_field(fields, "text", "for", pattern);
	if (!str_eq(json_str(request, "sessionID"), json_str(request, "rootID")))
		add_field(fields, "text", "from", "a subagent");
	add_field(fields, "text", "why",
		  cause->why ?: "Your permissions say that this needs approval.");
	STRV_EACH (pattern, &ask->always)
		add_field(fields, "text", "always", pattern);
	if (!cause->rule)
		return;
	AUTO(mem)
	char *rule = xformat("%s \"%s\": \"%s\" (source: %s)", cause->rule->permission,
			     cause->rule->pattern, action_name(cause->rule->action),
			     cause->rule->source);
	add_field(fields, "detail", "rule", rule);
}
