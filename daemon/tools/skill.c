/* The `skill` tool. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/call/tool.h"
#include "daemon/files/instructions.h"

#include <sys/param.h>

enum { FOUND_MAX = 16 << 10, WORDS_MAX = 32 };

static const char *name_asked(const struct call *c)
{
	const char *name = json_str(c->input, "name");
	return name && *name ? name : NULL;
}

static bool skill_plan(struct call *c, struct err *e)
{
	if (!name_asked(c) && !json_at(c->input, "query"))
		return fail(e, ERR_INVALID, 0, "skill: give a \"name\" to load, or a \"query\"");
	return call_judge(c, name_asked(c) ?: "*", false);
}

static size_t count_matches(const struct skill *s, const struct strv *words)
{
	size_t count = 0;
	STRV_EACH (word, words)
		count += strcasestr(s->name, word) || strcasestr(s->description, word);
	return count;
}

/* Shows those that have the most of the words, since a model seldom guesses them all. */
static bool search(struct call *c, UNUSED struct err *e)
{
	AUTO(mem) char *query = xstrdup(json_str(c->input, "query"));
	AUTO(strv) struct strv words = { 0 };
	for (char *rest = query, *word;
	     words.count < WORDS_MAX && (word = strsep(&rest, " ,\t\n"));)
		if (*word)
			strv_add(&words, word);
	AUTO(skills) struct skills skills = { 0 };
	skills_find(c->authority, &skills);
	size_t best = words.count > 0, unshown = 0;
	for (size_t i = 0; i < skills.count; i++)
		best = MAX(best, count_matches(&skills.items[i], &words));
	for (size_t i = 0; i < skills.count; i++) {
		if (count_matches(&skills.items[i], &words) < best)
			continue;
		if (c->output.size < FOUND_MAX)
			skill_add_line(&skills.items[i], SIZE_MAX, &c->output);
		else
			unshown++;
	}
	if (unshown)
		buf_printf(&c->output, "[%zu more match; add a word]", unshown);
	if (!c->output.size)
		buf_printf(&c->output, "None of the %zu skills matches.", skills.count);
	return true;
}

static bool load(struct call *c, struct err *e)
{
	const char *name = json_str(c->input, "name"), *file = json_str(c->input, "file");
	AUTO(skills) struct skills skills = { 0 };
	skills_find(c->authority, &skills);
	for (size_t i = 0; i < skills.count; i++) {
		const char *directory = skills.items[i].directory;
		if (!str_eq(skills.items[i].name, name))
			continue;
		AUTO(mem) char *path = path_clean(directory, file ?: "SKILL.md");
		if (!path_within(path, directory))
			return fail(e, ERR_INVALID, 0, "skill: %s lies outside the skill", file);
		if (!guidance_read(c->authority, path, &c->output, e))
			return false;
		buf_printf(&c->output, "\n[from %s]", path);
		return true;
	}
	return fail(e, ERR_NOT_FOUND, 0, "there is no skill named \"%s\"", name);
}

static bool skill_run(struct call *c, struct err *e)
{
	return name_asked(c) ? load(c, e) : search(c, e);
}

const struct tool tool_skill = {
	.name = "skill",
	.permission = "skill",
	.description = "Load the instructions of a skill, or search for one.",
	.params =
		(const struct param[]){
			{ .name = "name" },
			{ .name = "file",
			  .description = "Another file of the skill, relative to its directory." },
			{ .name = "query",
			  .description =
				  "In place of a name: words to find in names and descriptions." },
			{ 0 },
		},
	.reads_only = true,
	.needs_skills = true,
	.plan = skill_plan,
	.run_off_loop = skill_run,
};
