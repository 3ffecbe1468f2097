/* Reading a command line against the tables. */
#include "client/args.h"

static bool is_choice(const char *choices, const char *word)
{
	for (const char *at = choices; *at; at += *at == '|') {
		size_t size = strcspn(at, "|");
		if (size == strlen(word) && memcmp(at, word, size) == 0)
			return true;
		at += size;
	}
	return false;
}

static bool is_number(const struct option *o, const char *text)
{
	char *end;
	double n = strtod(text, &end);
	const char *digits = o->kind == VALUE_INTEGER ? "0123456789" : "0123456789.";
	return !*end && !text[strspn(text, digits)] && n >= o->min && n <= o->max;
}

static bool check_value(const struct option *o, const char *text, struct err *e)
{
	if (!*text)
		return fail(e, ERR_INVALID, 0, "--%s needs a value: %s", o->name, o->value);
	if (o->kind == VALUE_CHOICE && !is_choice(o->value, text))
		return fail(e, ERR_INVALID, 0, "--%s takes %s, not '%s'", o->name, o->value, text);
	if ((o->kind == VALUE_INTEGER || o->kind == VALUE_NUMBER) && !is_number(o, text))
		return fail(e, ERR_INVALID, 0, "--%s takes a %snumber from %.0f to %.0f, not '%s'",
			    o->name, o->kind == VALUE_INTEGER ? "whole " : "", o->min, o->max,
			    text);
	return true;
}

/* `attached` is a value in the option's own word. Without one, the next word is taken. */
static bool set_option(struct args *a, const struct option *o, const char *attached,
		       char *const **words, struct err *e)
{
	if (!o->value) {
		a->values[o - options] = "";
		return !attached || fail(e, ERR_INVALID, 0, "--%s takes no value", o->name);
	}
	if (!attached && !(*words)[1])
		a->unfinished = o;
	const char *text = attached ?: a->unfinished ? "" : *++*words;
	if (!check_value(o, text, e))
		return false;
	a->values[o - options] = text;
	if (o == &options[OPT_FILE])
		strv_add(&a->files, text);
	return true;
}

static bool read_long_option(struct args *a, char *const **words, struct err *e)
{
	const char *name = **words + 2, *end = strchrnul(name, '=');
	int size = end - name;
	for (const struct option *o = options; o < options + OPT_COUNT; o++)
		if (strncmp(o->name, name, size) == 0 && !o->name[size])
			return set_option(a, o, *end ? end + 1 : NULL, words, e);
	return fail(e, ERR_INVALID, 0, "unknown option --%.*s", size, name);
}

static bool read_short_options(struct args *a, char *const **words, struct err *e)
{
	for (const char *at = **words + 1; *at; at++) {
		const struct option *o = options;
		while (o < options + OPT_COUNT && o->letter != *at)
			o++;
		if (o == options + OPT_COUNT)
			return fail(e, ERR_INVALID, 0,
				    "unknown option %s; put -- before text that starts with a dash",
				    **words);
		if (o->value)
			return set_option(a, o, at[1] ? at + 1 + (at[1] == '=') : NULL, words, e);
		a->values[o - options] = "";
	}
	return true;
}

/* Fails with the words that may follow a group's name. */
static bool fail_in_group(const char *group, struct err *e)
{
	AUTO(strv) struct strv names = { 0 };
	for (const struct verb *v = verbs; v->name; v++)
		if (verb_in_group(v, group))
			strv_add(&names, verb_in_group(v, group));
	AUTO(mem) char *list = strv_join(&names, ", ");
	return fail(e, ERR_INVALID, 0, "%s needs one of: %s", group, list);
}

static bool read_verb_word(struct args *a, const char *word, struct err *e)
{
	size_t known = a->name.size;
	buf_printf(&a->name, "%s%s", known ? " " : "", word);
	for (const struct verb *v = verbs; v->name && *word; v++) {
		if (str_eq(v->name, a->name.data))
			a->verb = v;
		if (a->verb || verb_in_group(v, a->name.data))
			return true;
	}
	buf_cut(&a->name, known);
	if (known && !fail_in_group(a->name.data, e))
		return fail_in(e, "unknown verb '%s'", word);
	return fail(e, ERR_INVALID, 0, "unknown verb '%s'", word);
}

static bool read_word(struct args *a, char *const **words, struct err *e)
{
	const char *word = **words;
	if (!a->options_ended && str_eq(word, "--")) {
		a->options_ended = true;
		return true;
	}
	if (!a->options_ended && word[0] == '-' && word[1])
		return (word[1] == '-' ? read_long_option : read_short_options)(a, words, e);
	if (!a->verb)
		return read_verb_word(a, word, e);
	strv_add(&a->operands, word);
	a->options_ended |= a->verb->runs_operands;
	return true;
}

static bool check_option(const struct args *a, enum option_id id, struct err *e)
{
	const struct option *o = &options[id];
	if (!verb_takes(a->verb, id))
		return fail(e, ERR_INVALID, 0, "--%s is not an option of this verb", o->name);
	for (enum option_id other = 0; other < OPT_COUNT; other++) {
		if (o->excludes >> other & 1 && a->values[other])
			return fail(e, ERR_INVALID, 0, "give --%s or --%s, not both", o->name,
				    options[other].name);
		if (o->needs >> other & 1 && !a->values[other])
			return fail(e, ERR_INVALID, 0, "--%s also needs --%s", o->name,
				    options[other].name);
	}
	return true;
}

static bool check_whole(struct args *a, struct err *e)
{
	if (!a->verb)
		return fail_in_group(a->name.data, e);
	for (enum option_id id = 0; id < OPT_COUNT; id++)
		if (a->values[id] && !check_option(a, id, e))
			return false;
	if (a->operands.count < a->verb->operands_min)
		return fail(e, ERR_INVALID, 0, "%s needs %s", a->verb->name, a->verb->operands);
	if (a->operands.count > a->verb->operands_max)
		return fail(e, ERR_INVALID, 0, "unexpected argument '%s'",
			    a->operands.items[a->verb->operands_max]);
	return true;
}

bool args_parse(struct args *a, char *const *words, struct err *e)
{
	for (a->words = words; *words; words++)
		if (!read_word(a, &words, e))
			return false;
	if (a->values[OPT_HELP] || a->values[OPT_VERSION])
		return true;
	for (const struct verb *v = verbs; v->name && !a->name.size; v++)
		if (!*v->name)
			a->verb = v;
	return check_whole(a, e);
}

void drop_args(struct args *a)
{
	drop_buf(&a->name);
	drop_strv(&a->files);
	drop_strv(&a->operands);
}

double args_number(const struct args *a, enum option_id id, double fallback)
{
	return a->values[id] ? strtod(a->values[id], NULL) : fallback;
}

bool args_want_json(const struct args *a)
{
	return str_eq(a->values[OPT_FORMAT], "json");
}

void args_copy(const struct args *a, enum option_id id, json_object *object, const char *key)
{
	if (a->values[id])
		json_set(object, key, json_object_new_string(a->values[id]));
}
