/* What the operators of ${...} make of a value. */
#include "daemon/format/bash/operators.h"

#include "common/buf.h"
#include "daemon/format/pattern.h"

#include <ctype.h>

static bool is_readable(const char *pattern)
{
	return *pattern && !strpbrk(pattern, HOLE "[") &&
	       strnlen(pattern, OPERATOR_VALUE_MAX) < OPERATOR_VALUE_MAX;
}

/* The size of the match at one end of a text; -1 if there is none. */
static ssize_t match_end(const struct pattern *p, const char *text, bool from_end, bool longest)
{
	size_t size = strlen(text);
	for (size_t i = 0; i <= size; i++) {
		size_t cut = longest ? size - i : i;
		if (pattern_match(p, from_end ? text + size - cut : text, cut))
			return (ssize_t)cut;
	}
	return -1;
}

const char *operator_trim(struct arena *a, const char *value, const char *pattern, bool from_end,
			  bool longest)
{
	struct pattern p = pattern_of(pattern, strlen(pattern));
	ssize_t cut = is_readable(pattern) ? match_end(&p, value, from_end, longest) : -1;
	return cut < 0 ? value : arena_copy(a, from_end ? value : value + cut, strlen(value) - cut);
}

const char *operator_replace(struct arena *a, const char *value, char mode, const char *pattern,
			     const char *with)
{
	bool anchored = mode == '#' || mode == '%';
	if (!is_readable(pattern) && (*pattern || !anchored))
		return value;
	if (strnlen(with, OPERATOR_VALUE_MAX) == OPERATOR_VALUE_MAX)
		return HOLE;
	struct pattern p = pattern_of(pattern, strlen(pattern));
	if (anchored) {
		ssize_t cut = match_end(&p, value, mode == '%', true);
		return cut < 0 ? value
		       : mode == '#'
			       ? ARENA_FORMAT(a, "%s%s", with, value + cut)
			       : ARENA_FORMAT(a, "%.*s%s", (int)(strlen(value) - cut), value, with);
	}
	AUTO(buf) struct buf out = { 0 };
	for (bool searching = true; *value;) {
		ssize_t cut = searching ? match_end(&p, value, false, true) : -1;
		if (cut <= 0) {
			buf_add_char(&out, *value++);
			continue;
		}
		buf_add_str(&out, with);
		value += cut;
		searching = mode == '/';
	}
	return arena_copy(a, buf_str(&out), out.size);
}

const char *operator_recase(struct arena *a, const char *value, bool upper, bool all)
{
	char *text = arena_copy(a, value, strlen(value));
	for (char *c = text; *c && (all || c == text); c++)
		*c = (char)(upper ? toupper : tolower)((unsigned char)*c);
	return text;
}

/* Moves past a whole number, which may be in parentheses. None at all counts as 0. */
static long read_number(const char **at)
{
	char *end;
	*at += strspn(*at, " (");
	long number = strtol(*at, &end, 10);
	*at = end + strspn(end, " )");
	return number < -OPERATOR_VALUE_MAX  ? -OPERATOR_VALUE_MAX
	       : number > OPERATOR_VALUE_MAX ? OPERATOR_VALUE_MAX
					     : number;
}

static const char *slice(struct arena *a, const char *value, const char *range)
{
	long size = (long)strlen(value), start = read_number(&range), end = size;
	start += start < 0 ? size : 0;
	if (*range == ':') {
		range++;
		long length = read_number(&range);
		end = length < 0 ? size + length : start + length;
	}
	if (*range)
		return HOLE;
	end = end < size ? end : size;
	return start < 0 || end < start ? "" : arena_copy(a, value + start, end - start);
}

/* A guess at an array is its elements with spaces between, and any other value is an array of one.
 */
static const char *element(struct arena *a, const char *value, const char *subscript)
{
	long index = read_number(&subscript);
	if (!str_eq(subscript, "]") || index < 0)
		return HOLE;
	for (; index && (value = strchr(value, ' ')); index--)
		value++;
	return value ? arena_copy(a, value, strcspn(value, " ")) : HOLE;
}

const char *operator_select(struct arena *a, const char *value, const char *selector)
{
	if (*selector == '[')
		return element(a, value, selector + 1);
	if (among("@U @u @L", selector))
		return operator_recase(a, value, selector[1] != 'L', selector[1] != 'u');
	/* What is quoted is about to be read by a shell again. */
	return among("@E @Q", selector) ? value : slice(a, value, selector);
}
