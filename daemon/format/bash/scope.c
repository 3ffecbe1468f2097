/* What a line has set so far. */
#include "daemon/format/bash/scope.h"

#include "daemon/format/bash/spelling.h"

#include <ctype.h>

enum { VALUE_MAX = 4096 };

struct binding {
	const char *value;
	const bool *doubtful;
	const struct binding *earlier;
	bool downloaded, constant;
};

/* The count of variables, if there is none by that name. */
static size_t index_of(const struct scope *s, const char *name, size_t size)
{
	size_t i = 0;
	for (const struct variable *v = s->variables; i < s->variable_count; i++, v++)
		if (*v->name == *name && strncmp(v->name, name, size) == 0 && !v->name[size])
			break;
	return i;
}

static const struct binding *latest(const struct scope *s, const char *name)
{
	size_t i = index_of(s, name, strlen(name));
	return i < s->variable_count ? s->variables[i].latest : NULL;
}

void scope_set(struct scope *s, struct arena *lasting, const char *name, size_t name_size,
	       struct arg value)
{
	size_t i = index_of(s, name, name_size), size = strnlen(value.text, VALUE_MAX);
	if (i == COUNT(s->variables)) {
		s->open = true;
		return;
	}
	struct variable *v = &s->variables[i];
	if (i == s->variable_count) {
		s->variable_count++;
		v->name = arena_copy(lasting, name, name_size);
	}
	s->branch_ended = s->branch_ended ?: ARENA_NEW(lasting, bool);
	if (!v->latest || v->latest->doubtful != s->branch_ended) {
		const struct binding *earlier = TAKE(v->latest, ARENA_NEW(lasting, struct binding));
		*v->latest = (struct binding){ .doubtful = s->branch_ended, .earlier = earlier };
	}
	v->latest->value = size < VALUE_MAX ? arena_copy(lasting, value.text, size) : HOLE;
	v->latest->downloaded = value.downloaded;
	v->latest->constant = false;
}

void scope_settle(struct scope *s, const char *name, size_t name_size)
{
	size_t i = index_of(s, name, name_size);
	struct binding *b = i < s->variable_count ? s->variables[i].latest : NULL;
	if (b)
		b->constant = !strpbrk(b->value, HOLE "*?[(\\");
}

const char *scope_constant(const struct scope *s, const char *name)
{
	const struct binding *set = s->unsettled ? NULL : latest(s, name);
	return set && set->constant && !*set->doubtful ? set->value : NULL;
}

bool scope_is_special(const char *name)
{
	static const char names[] =
		"BASH* RANDOM SRANDOM SECONDS LINENO *UID PPID HOST* *TYPE EPOCH* OPT* REPLY FUNCNAME "
		"PIPESTATUS IFS SHLVL SHELLOPTS GROUPS DIRSTACK HISTCMD COLUMNS LINES PWD OLDPWD _";
	return among_patterns(names, name);
}

bool scope_has(const struct scope *s, const char *name)
{
	return latest(s, name);
}

/* An empty value is how scripts declare what each of their branches then sets. */
static const char *chosen_value(struct scope *s, const struct binding *b)
{
	for (size_t passed = 0; *b->doubtful && b->earlier && *b->earlier->value; b = b->earlier) {
		if (passed++ == s->choice) {
			s->has_more_choices = true;
			break;
		}
	}
	return b->value;
}

const char *scope_guess(struct scope *s, const char *name)
{
	const struct binding *set = latest(s, name);
	if (set)
		return chosen_value(s, set);
	if (str_eq(name, "0"))
		return s->script_name ?: HOLE;
	if (str_eq(name, "OLDPWD"))
		return s->previous;
	if (isdigit((unsigned char)*name)) {
		size_t index = strtoul(name, NULL, 10) - 1;
		return index < s->positional.count ? s->positional.items[index].text : HOLE;
	}
	/* A value with spaces may be a whole script, and like a script file is not read. */
	const char *value = env_get(s->env, name);
	if (value)
		return strpbrk(value, " \t\n") ? HOLE : value;
	if (among("SHELL BASH", name))
		return "/bin/bash";
	return s->open || !spelling_name_size(name) || scope_is_special(name) ? HOLE : NULL;
}

bool scope_holds_download(const struct scope *s, const char *name)
{
	const struct binding *set = latest(s, name);
	return set && set->downloaded;
}

bool *scope_branch(struct scope *s)
{
	return TAKE(s->branch_ended, NULL);
}

void scope_join(struct scope *s, bool *outer)
{
	if (s->branch_ended)
		*s->branch_ended = true;
	s->branch_ended = outer;
}
