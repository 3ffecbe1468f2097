/* What words expand to. */
#include "daemon/format/bash/expand.h"

#include "common/buf.h"
#include "common/path.h"
#include "daemon/format/bash/braces.h"
#include "daemon/format/bash/operators.h"
#include "daemon/format/bash/spelling.h"

#include <ctype.h>

#define MARKED "{,}~" /* from MARK_OPEN on */

enum { ARG_COST = 32 };

struct expansion {
	struct scope *scope;
	struct arena *arena;
	const struct word *word;
	bool guess, single;
	bool splits, quoted, process, braces, constant;
	struct buf flat;
	struct args *out;
};

static void add_text(struct expansion *x, const char *text, size_t size, bool quoted)
{
	if (!budget_spend(&x->scope->budget, size))
		return;
	char *start = buf_reserve(&x->flat, 2 * size), *out = start;
	for (const char *end = text + size; text < end; text++) {
		char c = *text;
		if (!quoted && (c == '*' || c == '?' ||
				(c == '[' && memchr(text, ']', end - text < 64 ? end - text : 64))))
			*out++ = MARK_GLOB;
		if (c >= MARK_OPEN && c <= MARK_SPLIT)
			c = *HOLE;
		else if (!quoted &&
			 (c == '~' || (!x->single && (c == '{' || c == ',' || c == '}'))))
			c = (char)(MARK_OPEN + (strchr(MARKED, c) - MARKED));
		x->braces |= c == MARK_OPEN;
		*out++ = c;
	}
	buf_grew(&x->flat, out - start);
}

/* The result of an expansion, which is split into words unless it is quoted. */
static void add_value(struct expansion *x, const char *value, bool quoted)
{
	size_t start = x->flat.size;
	add_text(x, value, strlen(value), true);
	if (quoted || x->single)
		return;
	x->splits |= strchr(value, *HOLE) != NULL;
	for (size_t i = start; i < x->flat.size; i++)
		if (strchr(" \t\n", x->flat.data[i]))
			x->flat.data[i] = MARK_SPLIT;
	if (strpbrk(value, "*?"))
		buf_add_char(&x->flat, MARK_GLOB);
}

static void add_parts(struct expansion *x, const struct word *word, bool quoted);

static void add_positionals(struct expansion *x, bool separate)
{
	struct args all = x->scope->positional;
	for (size_t i = 0; i < all.count; i++) {
		if (i)
			buf_add_char(&x->flat, separate && !x->single ? MARK_SPLIT : ' ');
		add_value(x, all.items[i].text, true);
	}
}

static bool is_spelled(const struct word *word, const char *text)
{
	return word && word->size == strlen(text) && memcmp(word->source, text, word->size) == 0;
}

/* HOME and PWD are known without guessing. NULL for any other name. */
static const char *known_value(const struct expansion *x, const char *name)
{
	if (x->guess && scope_has(x->scope, name))
		return NULL;
	if (str_eq(name, "HOME"))
		return x->scope->home;
	return str_eq(name, "PWD") ? x->scope->directory : NULL;
}

/* Whether a parameter is one word, whatever its value. */
static bool stays_whole(struct scope *s, const struct part *p, bool quoted)
{
	if (*p->text == '@' || (p->op && memchr(p->inner->source, '@', p->inner->size)))
		return false;
	if (quoted || among("# ? $", p->text))
		return true;
	const char *inherited =
		p->op || s->open || scope_has(s, p->text) ? NULL : env_get(s->env, p->text);
	return inherited && !strpbrk(inherited, " \t\n*?[");
}

static const char *guess_word(struct expansion *x, const struct word *word)
{
	return word ? expand_single(x->scope, x->arena, word, true).text : "";
}

static const char *guess_variable(struct expansion *x, const char *name)
{
	return known_value(x, name) ?: scope_guess(x->scope, name);
}

/* A wildcard stands for names, each of which may come out otherwise. */
static const char *operate(struct expansion *x, const struct part *p, const char *value)
{
	size_t size = strnlen(value, OPERATOR_VALUE_MAX);
	if (size == OPERATOR_VALUE_MAX || strpbrk(value, HOLE "*?[") ||
	    !budget_spend(&x->scope->budget, p->op == '/' ? size * (size + 32) : size))
		return HOLE;
	const char *operand = guess_word(x, p->inner);
	char first = p->inner->size ? *p->inner->source : 0;
	bool doubled = first == p->op;
	if (p->op == '%' || p->op == '#')
		return operator_trim(x->arena, value, operand + doubled, p->op == '%', doubled);
	if (p->op == '^' || p->op == ',')
		return operator_recase(x->arena, value, p->op == '^', doubled);
	if (p->op != '/')
		return operator_select(x->arena, value, operand);
	char mode = doubled || first == '#' || first == '%' ? first : 0;
	return operator_replace(x->arena, value, mode, operand + (mode != 0),
				guess_word(x, p->inner->next));
}

static bool keeps_value(const struct part *p)
{
	return !p->op || strchr("-=?", p->op) || (p->op == '%' && is_spelled(p->inner, "/"));
}

static bool is_whole_array(const struct part *p)
{
	return p->op == ':' && (is_spelled(p->inner, "[@]") || is_spelled(p->inner, "[*]"));
}

/* A parameter's value after its operator, unless that operator gives a word in its place. */
static const char *guess_parameter(struct expansion *x, const struct part *p)
{
	if (*p->text == '!' && p->op == ':') {
		const char *name = guess_variable(x, guess_word(x, p->inner));
		return name ? guess_variable(x, name) : HOLE;
	}
	const char *value = guess_variable(x, p->text);
	if (keeps_value(p) || p->op == '+' || (value && is_whole_array(p)))
		return value;
	return value ? operate(x, p, value) : p->op == ':' ? HOLE : NULL;
}

static void add_parameter(struct expansion *x, const struct part *p, bool quoted)
{
	const char *constant = p->op || x->single ? NULL : scope_constant(x->scope, p->text);
	if (constant) {
		x->constant = true;
		add_value(x, constant, quoted);
		return;
	}
	const char *known = keeps_value(p) ? known_value(x, p->text) : NULL;
	const char *value = x->guess ? guess_parameter(x, p) : HOLE;
	bool empty = !value || !*value;
	if (known)
		add_value(x, known, true);
	else if (x->guess && !p->op && among("@ *", p->text) && x->scope->positional.count)
		add_positionals(x, *p->text == '@' || !quoted);
	else if (str_eq(value, HOLE) || (!value && p->op == '?'))
		add_value(x, HOLE, stays_whole(x->scope, p, quoted));
	else if (p->op && strchr(empty ? "-=" : "+", p->op))
		add_parts(x, p->inner, quoted);
	else if (value)
		add_value(x, value, quoted && !is_whole_array(p));
}

/* A guess at an array is its elements, with spaces between. */
static void add_elements(struct expansion *x, const struct word *word)
{
	struct args all = { 0 };
	for (; word; word = word->next)
		expand_word(x->scope, x->arena, word, true, &all);
	for (size_t i = 0; i < all.count; i++) {
		add_value(x, i ? " " : "", true);
		add_value(x, strpbrk(all.items[i].text, " \t\n") ? HOLE : all.items[i].text, true);
	}
}

static void add_output(struct expansion *x, const struct part *p, bool quoted)
{
	const struct node *first = p->commands->children;
	const struct word *only =
		first && !first->next && first->kind == NODE_SIMPLE ? first->words : NULL;
	if (is_spelled(only, "pwd"))
		add_value(x, x->scope->directory, true);
	else
		add_value(x, x->guess && p->text ? p->text : HOLE,
			  quoted || is_spelled(only, "nproc"));
}

static void add_parts(struct expansion *x, const struct word *word, bool quoted)
{
	for (const struct part *p = word->parts; p; p = p->next) {
		x->quoted |= p->quoted;
		x->process |= p->kind == PART_PROCESS;
		if (p->kind == PART_TEXT)
			add_text(x, p->text, p->size, quoted || p->quoted);
		else if (p->kind == PART_PARAMETER)
			add_parameter(x, p, quoted || p->quoted);
		else if (p->kind == PART_COMMANDS)
			add_output(x, p, quoted || p->quoted);
		else if (p->kind == PART_EXTGLOB)
			add_text(x, "*", 1, false);
		else if (p->kind == PART_OPAQUE && x->guess && !p->next)
			add_elements(x, p->inner);
		else
			add_value(x, p->kind == PART_PROCESS ? "/dev/fd/63" : HOLE, true);
	}
}

/* Appends what `~user` stands for. Asking the system for a user's home could block. */
static void add_home(const struct scope *s, const char *user, size_t size, struct buf *out)
{
	AUTO(mem) char *name = xstrndup(user, size);
	if (!size || str_eq(name, env_get(s->env, "USER")) || str_eq(name, path_name(s->home)))
		buf_add_str(out, s->home);
	else if (str_eq(name, "+"))
		buf_add_str(out, s->directory);
	else if (!isalpha((unsigned char)*name) || name[strcspn(name, "\1\2\3\4\5\6")])
		buf_add_str(out, HOLE);
	else
		buf_printf(out, "%s/%s", str_eq(name, "root") ? "" : "/home", name);
}

static void emit(struct expansion *x, const char *flat, size_t size, bool rewritten)
{
	struct arg arg = { .source = x->word->source,
			   .size = x->word->size,
			   .splits = x->splits,
			   .process = x->process,
			   .constant = x->constant,
			   .downloaded = x->word->downloaded };
	AUTO(buf) struct buf text = { 0 };
	const char *end = flat + size, *value = flat + spelling_name_size(flat);
	for (const char *at = flat; at < end;) {
		const char *plain = at;
		while (at < end && (*at < MARK_OPEN || *at > MARK_GLOB))
			at++;
		buf_add(&text, plain, at - plain);
		if (at == end)
			break;
		bool leads = at == flat || (at == value + 1 && *value == '=');
		char mark = *at++;
		arg.glob |= mark == MARK_GLOB && !x->single;
		if (mark == MARK_TILDE && leads) {
			size_t user = strcspn(at, "/:\7");
			add_home(x->scope, at, user, &text);
			at += user;
		} else if (mark != MARK_GLOB) {
			buf_add_char(&text, MARKED[mark - MARK_OPEN]);
		}
	}
	arg.text = arena_copy(x->arena, buf_str(&text), text.size);
	if (rewritten && arg_is_known(&arg)) {
		arg.source = arg.text;
		arg.size = text.size;
	}
	budget_spend(&x->scope->budget, ARG_COST + text.size);
	args_add(x->arena, x->out, arg);
}

static void emit_fields(struct expansion *x, const char *flat, bool rewritten)
{
	for (;;) {
		const char *end = strchrnul(flat, MARK_SPLIT);
		if (end > flat || x->quoted || x->single)
			emit(x, flat, end - flat, rewritten);
		if (!*end)
			return;
		flat = end + 1;
	}
}

/* Most words are plain text, and need none of the above. */
static bool is_plain(const struct word *word)
{
	const struct part *p = word->parts;
	if (!p || p->next || p->kind != PART_TEXT)
		return false;
	for (const char *at = p->text; at < p->text + p->size; at++)
		if ((unsigned char)*at <= MARK_SPLIT || *at == '*' || *at == '?' || *at == '[' ||
		    *at == '{' || *at == '~')
			return false;
	return true;
}

static void expand(struct expansion *x)
{
	const struct word *word = x->word;
	if (is_plain(word)) {
		const char *text = arena_copy(x->arena, word->parts->text, word->parts->size);
		args_add(x->arena, x->out,
			 (struct arg){ .text = text, .source = word->source, .size = word->size });
		return;
	}
	add_parts(x, word, false);
	AUTO(strv) struct strv choices = { 0 };
	if (x->braces)
		braces_expand(buf_str(&x->flat), &x->scope->budget, &choices);
	else
		emit_fields(x, buf_str(&x->flat), false);
	STRV_EACH (choice, &choices)
		emit_fields(x, choice, choices.count > 1);
	drop_buf(&x->flat);
}

void expand_word(struct scope *s, struct arena *a, const struct word *word, bool guess,
		 struct args *out)
{
	expand(&(struct expansion){ s, a, word, guess, .out = out });
}

struct arg expand_single(struct scope *s, struct arena *a, const struct word *word, bool guess)
{
	struct args one = { 0 };
	expand(&(struct expansion){ s, a, word, guess, .single = true, .out = &one });
	return one.count ? one.items[0] : arg_unknown;
}
