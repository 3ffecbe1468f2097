/* Wildcard patterns. */
#include "daemon/format/pattern.h"

#include "common/mem.h"
#include "common/text.h"

static bool is_wild(char c)
{
	return c == '*' || c == '?';
}

struct pattern pattern_of(const char *text, size_t size)
{
	struct pattern p = { .text = text, .size = size, .has_any = memchr(text, '?', size) };
	while (p.head < size && !is_wild(text[p.head]))
		p.head++;
	while (p.tail < size && !is_wild(text[size - 1 - p.tail]))
		p.tail++;
	return p;
}

/* Between the first gap and the last, the leftmost place for each literal run is the best one. */
static bool runs_occur(const char *runs, const char *runs_end, char gap, const char *text,
		       const char *end)
{
	while (runs < runs_end) {
		size_t size = (const char *)memchr(runs, gap, runs_end - runs) - runs;
		text = memmem(text, end - text, runs, size);
		if (!text)
			return false;
		text += size;
		runs += size + 1;
	}
	return true;
}

/* Follows every way through the pattern at once, with a bit for each of its positions. */
static bool automaton_accepts(const char *pattern, size_t size, const char *text, const char *end)
{
	enum { STAR = 256, ANY, STATE, ROWS };
	size_t words = size / 64 + 1, last = 0;
	AUTO(mem) uint64_t *rows = xalloc(ROWS * words * sizeof(*rows));
	uint64_t *star = rows + STAR * words, *any = rows + ANY * words;
	uint64_t *state = rows + STATE * words;
	for (size_t i = 0; i < size; i++) {
		unsigned char c = pattern[i];
		size_t row = c == '*' ? STAR : c == '?' ? ANY : c;
		last += c != '*';
		rows[row * words + last / 64] |= 1ULL << last % 64;
	}
	for (state[0] = 1; text < end; text++) {
		const uint64_t *literal = rows + (unsigned char)*text * words;
		bool inside = text_continues(*text);
		uint64_t carry = 0;
		for (size_t w = 0; w < words; w++) {
			uint64_t was = state[w];
			state[w] = ((was << 1 | carry) & (literal[w] | (inside ? 0 : any[w]))) |
				   (was & (star[w] | (inside ? any[w] : 0)));
			carry = was >> 63;
		}
	}
	return state[last / 64] >> last % 64 & 1;
}

bool pattern_match(const struct pattern *p, const char *text, size_t size)
{
	if (p->head && (!size || *text != *p->text))
		return false;
	if (p->head == p->size)
		return size == p->size && memcmp(text, p->text, size) == 0;
	if (size < p->head + p->tail)
		return false;
	const char *middle_end = p->text + p->size - p->tail, *end = text + size - p->tail;
	if (memcmp(text, p->text, p->head) != 0 || memcmp(end, middle_end, p->tail) != 0)
		return false;
	const char *middle = p->text + p->head;
	if (p->has_any)
		return automaton_accepts(middle, middle_end - middle, text + p->head, end);
	return runs_occur(middle + 1, middle_end, '*', text + p->head, end);
}

bool pattern_match_str(const char *pattern, const char *text)
{
	struct pattern p = pattern_of(pattern, strlen(pattern));
	return pattern_match(&p, text, strlen(text));
}

bool pattern_could_match(const struct pattern *p, const char *text, size_t size)
{
	if (p->head && size && *text != *p->text && *text != *HOLE)
		return false;
	const char *first = memchr(text, *HOLE, size);
	if (!first)
		return pattern_match(p, text, size);
	const char *after = (const char *)memrchr(text, *HOLE, size) + 1;
	size_t head = first - text, tail = text + size - after;
	size_t shared_head = head < p->head ? head : p->head;
	size_t shared_tail = tail < p->tail ? tail : p->tail;
	if (memcmp(text, p->text, shared_head) != 0 ||
	    memcmp(text + size - shared_tail, p->text + p->size - shared_tail, shared_tail) != 0)
		return false;
	/* With a gap on each side, either's gap can take in the other's middle. */
	if (p->head < p->size)
		return true;
	return head + tail <= p->size &&
	       runs_occur(first + 1, after, *HOLE, p->text + head, p->text + p->size - tail);
}

uint64_t pattern_sketch(const char *text, size_t size)
{
	uint64_t sketch = 0;
	/* Small letters are the commonest bytes, and have the upper half to themselves. */
	for (size_t i = 0; i < size; i++)
		sketch |= 1ULL << ((text[i] & 31) + 32 * ((text[i] & 0xe0) == 0x60));
	return sketch;
}

uint64_t pattern_needs(const struct pattern *p)
{
	return pattern_sketch(p->text, p->size) & ~pattern_sketch("*?", 2);
}

bool pattern_is_literal(const char *text)
{
	return !strpbrk(text, "*?" HOLE);
}

bool among(const char *list, const char *word)
{
	if (!list || !*word)
		return false;
	for (const char *at = list; (at = strstr(at, word)); at++) {
		size_t size = strcspn(at, " ");
		if ((at == list || at[-1] == ' ') && size == strlen(word))
			return true;
	}
	return false;
}

bool among_patterns(const char *list, const char *word)
{
	while (list && *list) {
		const char *end = strchrnul(list, ' ');
		if (*list == *word || *list == '*' || *list == '?') {
			struct pattern p = pattern_of(list, end - list);
			if (pattern_match(&p, word, strlen(word)))
				return true;
		}
		list = end + (*end == ' ');
	}
	return false;
}
