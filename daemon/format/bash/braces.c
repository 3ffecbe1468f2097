/* Brace expansion. */
#include "daemon/format/bash/braces.h"

#include "common/mem.h"
#include "daemon/format/budget.h"

#include <ctype.h>

enum { DEPTH_MAX = 32, WORD_COST = 64 };

/* {a..e} in full; of {1..100}, the ends stand for the rest. */
static void add_range(const char *range, struct strv *out)
{
	const char *dots = strstr(range, "..");
	if (!dots || dots == range || !dots[2])
		return;
	if (dots == range + 1 && isalpha((unsigned char)*range) &&
	    isalpha((unsigned char)dots[2])) {
		int step = dots[2] < *range ? -1 : 1;
		for (int c = (unsigned char)*range; c != dots[2] + step; c += step)
			strv_push(out, xformat("%c", c));
	} else if (!range[strspn(range, "0123456789.-")]) {
		strv_push(out, xstrndup(range, dots - range));
		strv_push(out, xstrndup(dots + 2, strcspn(dots + 2, ".")));
	}
}

/* Appends a group's alternatives, and gives its closing mark; NULL if it expands to nothing else.
 */
static const char *read_group(const char *open, size_t *budget, struct strv *out)
{
	const char *start = open + 1, *at = start;
	for (size_t depth = 0; *at && (depth || *at != MARK_CLOSE); at++) {
		depth += (*at == MARK_OPEN) - (*at == MARK_CLOSE);
		if (*at == MARK_COMMA && !depth) {
			strv_push(out, xstrndup(start, at - start));
			start = at + 1;
		}
	}
	budget_spend(budget, at - open);
	AUTO(mem) char *last = xstrndup(start, at - start);
	if (out->count)
		strv_add(out, last);
	else
		add_range(last, out);
	return *at && out->count ? at : NULL;
}

static void expand(const char *flat, unsigned depth, size_t *budget, struct strv *out)
{
	budget_spend(budget, depth > DEPTH_MAX ? SIZE_MAX : WORD_COST + strlen(flat));
	for (const char *open = flat; *budget && (open = strchr(open, MARK_OPEN)); open++) {
		AUTO(strv) struct strv choices = { 0 };
		const char *close = read_group(open, budget, &choices);
		if (!close)
			continue;
		int before = (int)(open - flat);
		for (size_t i = 0; i < choices.count && *budget; i++) {
			const char *choice = choices.items[i];
			AUTO(mem) char *word = xformat("%.*s%s%s", before, flat, choice, close + 1);
			expand(word, depth + 1, budget, out);
		}
		return;
	}
	strv_add(out, flat);
}

void braces_expand(const char *flat, size_t *budget, struct strv *out)
{
	expand(flat, 0, budget, out);
}
