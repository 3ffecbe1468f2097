/* The `skill` tool. */
#include "common/path.h"
#include "daemon/tools/guidance.h"
#include "daemon/tools/tool.h"

static bool any_skill(const struct authority *a)
{
	AUTO(skills) struct skills skills = { 0 };
	skills_find(a, &skills);
	return skills.count;
}

static bool skill_plan(struct call *c, UNUSED struct err *e)
{
	return call_judge(c, json_str(c->input, "name"), false);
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

static void skill_run(struct call *c)
{
	call_now(c, load);
}

const struct tool tool_skill = {
	.name = "skill",
	.permission = "skill",
	.description = "Load the instructions of one of the listed skills.",
	.params =
		(const struct param[]){
			{ .name = "name", .required = true },
			{ .name = "file",
			  .description = "Another file of the skill, relative to its directory." },
			{ 0 },
		},
	.reads_only = true,
	.available = any_skill,
	.plan = skill_plan,
	.run = skill_run,
};
