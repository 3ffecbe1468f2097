/* Finding and reading AGENTS.md and skills. */
#include "daemon/files/instructions.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/config/syntax.h"
#include "daemon/sandbox/policy.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { SKILLS_MAX = 10000, DESCRIPTION_MAX = 4 << 10 };

void guidance_places(const struct authority *a, struct strv *out)
{
	const char *workspace = a->invocation->directory;
	const char *below = path_within(workspace, config_worktree(a->config)) ?: "";
	strv_add(out, a->invocation->dirs.config);
	if (*below)
		strv_add(out, config_worktree(a->config));
	for (const char *slash = below; (slash = strchr(slash, '/')); slash++)
		strv_push(out, xstrndup(workspace, slash - workspace));
	strv_add_once(out, workspace);
}

/* Judges the file that is open, not its name, which a running command could point elsewhere. */
static bool may_show(const struct authority *a, int fd)
{
	AUTO(mem) char *handle = xformat("/proc/self/fd/%d", fd);
	AUTO(mem) char *real = realpath(handle, NULL);
	return real && path_within(real, config_worktree(a->config)) &&
	       policy_access(&a->policy, real).kind != PATH_HIDDEN && gate_may_read(&a->gate, real);
}

bool guidance_read(const struct authority *a, const char *path, struct buf *out, struct err *e)
{
	AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
		return fail(e, ERR_NOT_FOUND, 0, "%s is no readable file", path);
	if (!path_within(path, a->invocation->dirs.config) && !may_show(a, fd))
		return fail(e, ERR_DENIED, 0, "%s leads out of the worktree, or may not be read",
			    path);
	AUTO(buf) struct buf raw = { 0 }, valid = { 0 };
	if (!file_read_fd(fd, GUIDANCE_MAX, &raw, e))
		return fail_in(e, "%s", path);
	text_add_valid(&valid, raw.data, raw.size);
	return syntax_text(valid.data, valid.size, out, e) || fail_in(e, "%s", path);
}

bool guidance_load(const struct authority *a, const char *path, struct buf *out,
		   struct strv *problems)
{
	struct err e;
	bool loaded = guidance_read(a, path, out, &e);
	if (!loaded && e.kind != ERR_NOT_FOUND)
		strv_push(problems, xformat("%s; the file is not loaded", e.msg));
	if (loaded && strstr(buf_str(out), "\uFFFD"))
		strv_push(problems,
			  xformat("%s has characters that cannot be read; save it as UTF-8", path));
	return loaded;
}

static bool denied(const struct authority *a, const char *name)
{
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge(&a->gate, "skill", name, NULL, false, &v);
	return v.action == ACTION_DENY;
}

struct search {
	const struct authority *authority;
	size_t wanted;
	json_object *holders; /* for each name, the directory of the skill that has it */
	struct skills *out;
};

/* That a nearer place wins a name is meant, but two in one place are a mistake. */
static bool claim_name(struct search *s, const char *name, const char *directory)
{
	const char *holder = json_str(s->holders, name);
	if (!holder) {
		json_set(s->holders, name, json_object_new_string(directory));
		return true;
	}
	AUTO(mem) char *place = path_parent(directory), *holders_place = path_parent(holder);
	if (str_eq(place, holders_place))
		strv_push(&s->out->problems,
			  xformat("%s is left out, since the skill in %s has the same name",
				  directory, holder));
	return false;
}

/* A skill whose frontmatter is broken is still offered, by the name of its directory. */
static void add_skill(struct search *s, const char *directory)
{
	struct skills *out = s->out;
	AUTO(mem) char *path = path_join(directory, "SKILL.md");
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *keys = NULL;
	struct err e;
	if (!guidance_load(s->authority, path, &text, &out->problems))
		return;
	if (!markdown_parse(buf_str(&text), &keys, &e))
		strv_push(&out->problems,
			  xformat("%s: %s; the skill is listed with no description", path, e.msg));
	const char *name = json_str(keys, "name") ?: path_name(directory);
	if (denied(s->authority, name) || !claim_name(s, name, directory))
		return;
	const char *description = json_str(keys, "description") ?: "";
	size_t size = text_whole(description, strnlen(description, DESCRIPTION_MAX));
	if (description[size])
		strv_push(&out->problems, xformat("%s: the description is cut at %d KiB", path,
						  DESCRIPTION_MAX >> 10));
	*PUSH(out->items, out->count) =
		(struct skill){ xstrdup(name), xstrndup(description, size), xstrdup(directory) };
}

static void add_skills(struct search *s, const char *place, const char *folder)
{
	AUTO(mem) char *parent = path_join(place, folder);
	AUTO(strv) struct strv names = { 0 };
	file_list(parent, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *directory = path_join(parent, name);
		if (*name == '.')
			continue;
		if (s->out->count == s->wanted) {
			strv_push(
				&s->out->problems,
				xformat("%s and those after it are left out: the limit is %zu skills",
					directory, s->wanted));
			return;
		}
		add_skill(s, directory);
	}
}

static void find(const struct authority *a, size_t wanted, struct skills *out)
{
	AUTO(strv) struct strv places = { 0 };
	AUTO(json) json_object *holders = json_object_new_object();
	struct search s = { a, wanted, holders, out };
	guidance_places(a, &places);
	for (size_t i = places.count - 1; i > 0; i--) {
		add_skills(&s, places.items[i], ".zuno/skills");
		add_skills(&s, places.items[i], ".agents/skills");
	}
	add_skills(&s, places.items[0], "skills");
}

void skills_find(const struct authority *a, struct skills *out)
{
	find(a, SKILLS_MAX, out);
}

bool skills_exist(const struct authority *a)
{
	AUTO(skills) struct skills first = { 0 };
	find(a, 1, &first);
	return first.count;
}

void skill_add_line(const struct skill *s, size_t description_max, struct buf *out)
{
	size_t size = text_whole(s->description, strnlen(s->description, description_max));
	buf_printf(out, "- %s%s%.*s%s\n", s->name, size ? ": " : "", (int)size, s->description,
		   size && s->description[size] ? "..." : "");
}

void drop_skills(struct skills *s)
{
	for (size_t i = 0; i < s->count; i++) {
		free(s->items[i].name);
		free(s->items[i].description);
		free(s->items[i].directory);
	}
	free(s->items);
	drop_strv(&s->problems);
}
