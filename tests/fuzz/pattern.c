/* Wildcards, against a naive matcher. An input is a pattern and a text. */
#include "tests/fuzz/fuzz.h"

#include "common/text.h"
#include "daemon/format/pattern.h"

#include <unistr.h>

static bool is_utf8(struct slice s)
{
	return text_is_valid(s.data, s.size);
}

/* reached[n] says whether the pattern so far matches the first n bytes. */
static bool matches_naively(struct slice pattern, struct slice text)
{
	AUTO(mem) bool *reached = xalloc(text.size + 1);
	reached[0] = true;
	for (const char *p = pattern.data; p < pattern.data + pattern.size; p++) {
		if (*p == '*') {
			for (size_t n = 1; n <= text.size; n++)
				reached[n] |= reached[n - 1];
			continue;
		}
		reached[text.size] = false;
		for (size_t n = text.size; n--;) {
			const uint8_t *at = (const uint8_t *)text.data + n;
			if (!TAKE(reached[n], false))
				continue;
			int size = *p != '?' ? text.data[n] == *p
				   : *at     ? u8_mblen(at, text.size - n)
					     : 1;
			if (size > 0)
				reached[n + size] = true;
		}
	}
	return reached[text.size];
}

/* Whatever part of a text that matches is unknown, it still could match. */
static void holes_hide_no_match(const struct pattern *p, struct slice text)
{
	AUTO(buf) struct buf holed = { 0 };
	for (bool hide = fuzz_random(2); text.size; hide = !hide) {
		struct slice piece = fuzz_piece(&text);
		buf_add(&holed, hide ? HOLE : piece.data, hide ? 1 : piece.size);
	}
	REQUIRE(pattern_could_match(p, buf_str(&holed), holed.size), "%s", buf_str(&holed));
}

static void check_pattern(struct slice pattern, struct slice text)
{
	struct pattern p = pattern_of(pattern.data, pattern.size);
	bool matches = pattern_match(&p, text.data, text.size);
	if (is_utf8(pattern) && is_utf8(text))
		REQUIRE(matches == matches_naively(pattern, text), "%d", matches);
	if (!matches)
		return;
	REQUIRE(!(pattern_needs(&p) & ~pattern_sketch(text.data, text.size)));
	holes_hide_no_match(&p, text);
}

/* Random texts seldom match, so one is also made from the pattern. */
static void check_instance(struct slice pattern, struct slice filling)
{
	AUTO(buf) struct buf text = { 0 };
	for (const char *p = pattern.data; p < pattern.data + pattern.size; p++) {
		struct slice part = *p == '*'	? fuzz_piece(&filling)
				    : *p == '?' ? slice_of(fuzz_random(2) ? "x" : "é")
						: (struct slice){ p, 1 };
		buf_add(&text, part.data, part.size);
	}
	check_pattern(pattern, slice_of_buf(&text));
}

void fuzz_one(struct slice input)
{
	struct slice pattern = fuzz_part(&input);
	check_pattern(pattern, input);
	check_instance(pattern, input);
}
