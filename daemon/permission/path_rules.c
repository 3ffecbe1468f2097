/* Judging a path. */
#include "daemon/permission/path_rules.h"

#include "common/buf.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/permission/secret_files.h"
#include "daemon/permission/verdict.h"

enum { SECRET_FILES_MAX = 256 };

struct form {
	const char *text;
	size_t size;
	unsigned kinds; /* the kinds of spelling that are matched against it */
};

struct forms {
	/* An allow must match one of two names of the file that is reached, and also what was named
	 * if that holds `..`. */
	const char *reached, *also, *named;
	/* An ask or a deny may match any of these. */
	struct form wide[20];
	size_t count;
	struct strv owned;
};

static const char *keep(struct forms *f, char *take_text)
{
	strv_push(&f->owned, take_text);
	return take_text;
}

static void add_form(struct forms *f, const char *text, unsigned kinds)
{
	struct form *form = f->wide;
	while (form < f->wide + f->count && !str_eq(form->text, text))
		form++;
	if (form == f->wide + f->count)
		f->wide[f->count++] = (struct form){ text, strlen(text), 1U << SPELLING_WHOLE };
	form->kinds |= kinds;
}

/* A relative rule such as `build/x` is matched below the worktree or workspace for a path inside
 * them. Otherwise a checkout that lies under some `build/` would match as a whole. */
static void add_absolute(struct forms *f, const struct gate *g, const char *path)
{
	const char *in_tree = path_within(path, g->worktree);
	const char *in_workspace = path_within(path, g->invocation->directory);
	add_form(f, path, in_tree || in_workspace ? 0 : 1U << SPELLING_ANY_DEPTH);
	if (in_tree)
		add_form(f, in_tree, 1U << SPELLING_ANY_DEPTH);
	if (in_workspace)
		add_form(f, in_workspace, 1U << SPELLING_ANY_DEPTH);
}

static void forms_init(struct forms *f, const struct gate *g, const struct path_subject *path)
{
	const char *normal = keep(f, rule_path_normal(path->spelled));
	const char *direct = keep(f, path_clean("", normal));
	const char *clean = keep(f, path_expand(path->base, g->invocation->dirs.home, normal));
	const char *reached = keep(f, rule_path_normal(path->resolved));
	bool relative = !*normal || !strchr("/~$", *normal);
	const char *below = path_within(reached, g->invocation->directory);

	f->reached = below && (relative || path->operand) ? below : reached;
	if (path->operand)
		f->also = reached;
	else if (!str_eq(normal, direct))
		f->named = normal;
	else if (str_eq(clean, reached))
		f->also = normal;

	add_form(f, path->spelled, 0);
	add_form(f, normal, 0);
	if (relative && !path->operand)
		add_form(f, direct, 1U << SPELLING_TAIL);
	add_absolute(f, g, clean);
	add_absolute(f, g, path->resolved);
	for (size_t i = 0, count = f->count; path->is_directory && i < count; i++)
		add_form(f, keep(f, path_join(f->wide[i].text, "")), f->wide[i].kinds);
}

static bool names(const struct rule_entry *entry, const char *text)
{
	return text && rule_matches(entry, text, strlen(text));
}

static bool covers(const struct rule_entry *entry, void *subject)
{
	const struct forms *f = subject;
	if (entry->rule.action == ACTION_ALLOW)
		return (names(entry, f->reached) || names(entry, f->also)) &&
		       (!f->named || names(entry, f->named));
	for (size_t i = 0; i < entry->spelling_count; i++) {
		const struct spelling *s = &entry->spellings[i];
		for (const struct form *form = f->wide; form < f->wide + f->count; form++)
			if (form->kinds >> s->kind & 1 &&
			    pattern_match(&s->pattern, form->text, form->size))
				return true;
	}
	return false;
}

/* The one name by which `lsp` knows a file, however the call spelled it. */
static const char *lsp_resource(const struct gate *g, const char *resolved)
{
	bool nested = path_within(g->invocation->directory, g->worktree);
	return (nested ? path_within(resolved, g->worktree) : NULL) ?: resolved;
}

/* Every other form is made of what these hold, and of separators. */
static uint64_t sketch_of(const struct forms *f)
{
	uint64_t sketch = pattern_sketch("/", 1);
	for (const struct form *form = f->wide; form < f->wide + f->count; form++)
		sketch |= pattern_sketch(form->text, form->size);
	return sketch;
}

const struct rule_entry *path_rule(const struct gate *g, const char *permission,
				   const struct path_subject *path)
{
	struct forms f = { 0 };
	forms_init(&f, g, path);
	if (str_eq(permission, "lsp")) {
		f.reached = keep(&f, rule_path_normal(lsp_resource(g, path->resolved)));
		f.also = f.named = NULL;
	}
	const struct rule_entry *found =
		ruleset_find(g->rules, permission, covers, &f, sketch_of(&f));
	drop_strv(&f.owned);
	return found;
}

bool path_read_denied(const struct gate *g, const char *resolved, bool is_directory)
{
	struct path_subject path = { resolved, resolved, g->invocation->directory, is_directory,
				     false };
	for (; g; g = g->parent)
		if (path_rule(g, "read", &path)->rule.action == ACTION_DENY)
			return true;
	return false;
}

/* `*.env` and `.env*` name a file as surely as `.env` does. `*.json` and `config*` do not. */
static bool names_file(const char *pattern)
{
	const char *name = path_name(pattern);
	AUTO(buf) struct buf fixed = { 0 };
	for (const char *at = name; *at; at++)
		if (*at != '*')
			buf_add_char(&fixed, *at);
	return *name && (pattern_is_literal(name) || secret_file_of(buf_str(&fixed)));
}

bool path_read_is_named(const struct gate *g, const char *spelled, const char *resolved)
{
	struct path_subject path = { spelled, resolved, g->invocation->directory, false, false };
	for (; g; g = g->parent) {
		const struct rule_entry *read = path_rule(g, "read", &path);
		if (read->origin == ORIGIN_TRUSTED && read->rule.action == ACTION_ALLOW &&
		    names_file(read->rule.pattern))
			return true;
	}
	return false;
}

void path_note_secret_file(const char *resolved, struct verdict *v)
{
	if (v->secret_files.count < SECRET_FILES_MAX && *resolved == '/' &&
	    secret_file_of(resolved))
		strv_add_once(&v->secret_files, resolved);
}

static bool is_in_workspace(const struct gate *g, const char *resolved)
{
	/* A repository of dotfiles does not make all of home the workspace. */
	return path_within(resolved, g->invocation->directory) ||
	       (path_within(resolved, g->worktree) &&
		!path_within(g->invocation->dirs.home, g->worktree));
}

static bool is_in_trusted_root(const struct gate *g, const char *resolved)
{
	for (size_t i = 0; g->trusted_roots && i < g->trusted_roots->count; i++)
		if (path_within(resolved, g->trusted_roots->items[i]))
			return true;
	return false;
}

bool path_is_inside(const struct gate *g, const char *resolved)
{
	return is_in_workspace(g, resolved) || is_in_trusted_root(g, resolved);
}

/* What external_directory calls the directory that is or holds a path. */
static char *external_resource(const char *resolved, bool is_directory)
{
	AUTO(mem) char *directory = is_directory ? xstrdup(resolved) : path_parent(resolved);
	return path_join(directory, "*");
}

static const struct rule *external_rule(const struct gate *g, const char *resolved,
					bool is_directory)
{
	AUTO(mem) char *resource = external_resource(resolved, is_directory);
	return ruleset_find_name(g->rules, "external_directory", resource);
}

bool path_is_exempt(const struct gate *g, const char *resolved, bool is_directory, bool is_system)
{
	if (is_in_workspace(g, resolved))
		return true;
	if (!is_system && !is_in_trusted_root(g, resolved))
		return false;
	const struct rule *rule = external_rule(g, resolved, is_directory);
	return rule->action != ACTION_DENY || pattern_match_str(rule->pattern, "/*");
}

bool path_external_denied(const struct gate *g, const char *resolved, bool is_directory)
{
	for (; g; g = g->parent)
		if (!path_is_exempt(g, resolved, is_directory, false) &&
		    external_rule(g, resolved, is_directory)->action == ACTION_DENY)
			return true;
	return false;
}

void path_judge_external(const struct gate *g, const char *resolved, bool is_directory,
			 struct verdict *v)
{
	AUTO(mem) char *resource = external_resource(resolved, is_directory);
	AUTO(mem) char *directory = path_parent(resource);
	verdict_add_rule(v, g, ruleset_find_name(g->rules, "external_directory", resource),
			 "external_directory", resource,
			 pattern_is_literal(directory) ? resource : NULL);
}

static void judge_file(const struct gate *g, const char *permission,
		       const struct path_subject *path, bool side_effect, struct verdict *v)
{
	const char *resource =
		str_eq(permission, "lsp") ? lsp_resource(g, path->resolved) : path->resolved;
	verdict_add_rule(v, g, &path_rule(g, permission, path)->rule, permission, resource,
			 pattern_is_literal(resource) ? resource : NULL);
	if (str_eq(permission, "edit") && g->read_only) {
		verdict_add_guard(v, g, ACTION_DENY, permission, resource,
				  "The agent or sandbox mode is read-only.");
	} else if (!str_eq(permission, "edit") && !str_eq(permission, "read")) {
		/* What may not be read may not be listed, searched or analysed either. */
		const struct rule_entry *read = path_rule(g, "read", path);
		if (read->rule.action == ACTION_DENY && !read->catch_all)
			verdict_add_rule(v, g, &read->rule, "read", resource, NULL);
	}
	if (side_effect)
		verdict_add_side_effect(v, g, permission, resource);
}

void gate_judge_file(const struct gate *g, const char *permission, const char *spelled,
		     const char *resolved, bool is_directory, bool side_effect, struct verdict *v)
{
	if (!is_directory)
		path_note_secret_file(resolved, v);
	for (; g; g = g->parent) {
		struct path_subject path = { spelled, resolved, g->invocation->directory,
					     is_directory, false };
		judge_file(g, permission, &path, side_effect, v);
	}
}

void gate_judge_path(const struct gate *g, const char *permission, const char *spelled,
		     const char *resolved, bool is_directory, bool side_effect, struct verdict *v)
{
	for (const struct gate *each = g; each; each = each->parent)
		if (!path_is_exempt(each, resolved, is_directory, false))
			path_judge_external(each, resolved, is_directory, v);
	gate_judge_file(g, permission, spelled, resolved, is_directory, side_effect, v);
}

bool gate_may_read(const struct gate *g, const char *resolved)
{
	struct path_subject path = { resolved, resolved, g->invocation->directory, false, false };
	for (; g; g = g->parent) {
		const struct rule_entry *read = path_rule(g, "read", &path);
		bool asks = read->rule.action == ACTION_ASK && !read->catch_all &&
			    g->mode != PERMISSION_ALLOW_ALL;
		if (asks || read->rule.action == ACTION_DENY)
			return false;
	}
	return true;
}
