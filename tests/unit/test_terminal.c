/* The terminal's pure parts: layout, Markdown, keys and menus. */
#include "tests/unit/unit.h"

#include "client/terminal/ask_view.h"
#include "client/terminal/blocks.h"
#include "client/terminal/keys.h"
#include "client/terminal/layout.h"
#include "client/terminal/menu.h"
#include "client/terminal/prose.h"
#include "common/mem.h"
#include "daemon/call/ask_wording.h"
#include "daemon/format/edit/diff_hunks.h"

static const struct markdown_look look = { 24, .backticks = true };

static void expect_rows(const struct buf *rows, const char *expected)
{
	AUTO(buf) struct buf plain = { 0 };
	layout_strip(&plain, buf_str(rows));
	ck_assert_str_eq(buf_str(&plain), expected);
}

static const struct {
	const char *text;
	bool words;
	const char *rows;
} wrappings[] = {
	{ "one two three", true, "one two\nthree\n" },
	{ "unbreakable", true, "unbreaka\nble\n" },
	{ "one two three", false, "one two \nthree\n" },
	{ "a漢字漢字", false, "a漢字漢\n字\n" },
	{ "1234567e\u0301x", false, "1234567e\u0301\nx\n" },
	{ "a\n\n\tb", true, "a\n\n    b\n" },
	{ "12345678" CURSOR_MARK, false, "12345678\n" CURSOR_MARK "\n" },
};

TEST_ROWS(text_wraps_by_columns, COUNT(wrappings))
{
	AUTO(buf) struct buf rows = { 0 };
	layout_wrap(&rows, wrappings[_i].text, 8, (struct margins){ .words = wrappings[_i].words });
	expect_rows(&rows, wrappings[_i].rows);
}

TEST(a_style_goes_on_in_the_next_row_but_not_in_its_margin)
{
	AUTO(buf) struct buf rows = { 0 };
	layout_wrap(&rows, RED "abcd" PLAIN "e", 4, (struct margins){ "> ", "> ", false });
	ck_assert_str_eq(rows.data, "> " RED "ab" PLAIN "\n> " RED "cd" PLAIN "\n> e\n");
}

static const char *const documents[][2] = {
	{ "# Title\ntext with `code`", "  Title\n\n  text with `code`\n" },
	{ "[here](http://a.b) <http://c.d>", "  here (http://a.b)\n  http://c.d\n" },
	{ "3. one\n   - sub\n4. two", "  3. one\n     • sub\n  4. two\n" },
	{ "- a\n\n- b\n\n  c\n", "  • a\n\n  • b\n\n    c\n" },
	{ "So:\n1. a\n1. b\n\n- c\n- d\n", "  So:\n\n  1. a\n  2. b\n\n  • c\n  • d\n" },
	{ "> a\n> b", "  │ a\n  │ b\n" },
	{ "x\n```c\n*a*\n\n# b\n```\ny", "  x\n\n    *a*\n    \n    # b\n\n  y\n" },
	{ "````\n```\n````\n\n\nz\n", "    ```\n\n  z\n" },
	{ "1. a\n   ```\n   b\n\n   c\n   ```\n2. d",
	  "  1. a\n       b\n       \n       c\n  2. d\n" },
	{ "a|b\n---|---\nlong|x\n", "  a     b\n  ────  ─\n  long  x\n" },
	{ "<b>&lt;\033[2J\u202E", "  <b><\\x1b[2J\\u202e\n" },
	{ "\n\nfirst\r\n\r\nsecond\r\n", "  first\n\n  second\n" },
};

TEST_ROWS(markdown_is_rendered, COUNT(documents))
{
	AUTO(buf) struct buf rows = { 0 };
	markdown_add(&rows, documents[_i][0], strlen(documents[_i][0]), look);
	expect_rows(&rows, documents[_i][1]);
}

static void stream(struct prose *p, const char *text, size_t piece_max, struct buf *rows)
{
	for (size_t at = 0; text[at];) {
		AUTO(mem) char *piece = xstrndup(text + at, 1 + unit_random(piece_max));
		prose_add(p, at, piece, look, rows);
		at += strlen(piece);
	}
}

TEST_ROWS(a_streamed_reply_looks_as_a_whole_one_does, COUNT(documents) * 10)
{
	const char *const *document = documents[_i % COUNT(documents)];
	struct prose p = { 0 };
	AUTO(buf) struct buf rows = { 0 };
	stream(&p, document[0], 1 + _i / COUNT(documents), &rows);
	prose_finish(&p, document[0], look, &rows);
	expect_rows(&rows, document[1]);
}

TEST(lines_of_code_settle_before_their_block_ends)
{
	AUTO(prose) struct prose p = { 0 };
	AUTO(buf) struct buf rows = { 0 };
	AUTO(buf) struct buf preview = { 0 };
	prose_add(&p, 0, "```\none\ntw", look, &rows);
	prose_preview(&p, look, 9, &preview);
	expect_rows(&rows, "    one\n");
	expect_rows(&preview, "    tw\n");
}

TEST(a_reply_with_a_piece_missing_is_printed_once_and_whole)
{
	struct prose p = { 0 };
	AUTO(buf) struct buf rows = { 0 };
	prose_add(&p, 0, "a\n\nb\n", look, &rows);
	prose_add(&p, 9, "d\n\ne\n", look, &rows);
	prose_finish(&p, "a\n\nb\n\nc\n\nd\n\ne\n", look, &rows);
	expect_rows(&rows, "  a\n\n  b\n\n  c\n\n  d\n\n  e\n");
}

TEST(no_reply_can_steer_the_terminal_or_overflow_the_live_rows)
{
	static const char *const pieces[] = { "\n",   "\n\n",  "> ",   "- ",   "1. ",
					      "```",  "`",     "**",   "|",    "---|---",
					      "[a](", ")",     "\033", "\r",   "\xFF",
					      "漢",   "word ", "    ", "\001", "\t" };
	for (int round = 0; round < 300; round++) {
		AUTO(buf) struct buf text = { 0 };
		AUTO(buf) struct buf rows = { 0 };
		AUTO(buf) struct buf live = { 0 };
		AUTO(buf) struct buf plain = { 0 };
		AUTO(prose) struct prose p = { 0 };
		for (int i = 0; i < 60; i++)
			buf_add_str(&text, pieces[unit_random(COUNT(pieces))]);
		stream(&p, text.data, 9, &rows);
		prose_preview(&p, look, 5, &live);
		ck_assert_uint_le(layout_count(buf_str(&live)), 5);
		for (const char *row = buf_str(&live); *row; row = layout_skip(row, 1))
			ck_assert_uint_le(layout_width(row), look.width);
		prose_finish(&p, text.data, look, &rows);
		for (const char *at = buf_str(&rows); (at = strpbrk(at, "\033\r\001\xFF")); at++)
			ck_assert(str_after(at, "\033[0") &&
				  at[3 + strspn(at + 3, ";0123456789")] == 'm');
	}
}

TEST(a_removed_line_that_looks_like_a_header_is_a_removed_line)
{
	const char *diff = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- old\n+++ new\n";
	AUTO(buf) struct buf rows = { 0 };
	AUTO(json) json_object *hunks = diff_hunks(diff);
	block_add_diff(&rows, hunks, false, SIZE_MAX, 80);
	ck_assert(strstr(rows.data, RED "--- old") && strstr(rows.data, GREEN "+++ new"));
	ck_assert(!strstr(rows.data, "a/x"));
}

TEST(an_ask_marks_its_piece_on_every_row)
{
	AUTO(json)
	json_object *request = json_strings("tool", "shell", "sessionID", "a", "rootID", "a");
	AUTO(ask) struct ask ask = { .permission = xstrdup("shell") };
	strv_add(&ask.patterns, "rm -r build");
	ask_add_wording(request, &ask, &(struct concern){ .why = "Risk." },
			&(struct ask_subject){ .tool = "shell", .title = "ls 漢; rm -r build\r" });
	AUTO(buf) struct buf rows = { 0 };
	ask_view_add(&rows, request, 16);
	expect_rows(&rows, "? Run this\n  command? \n  shell\n"
			   "  │ ls 漢; rm -r\n           ^^^^^\n"
			   "  │  build\\x0d\n    ^^^^^^    \n"
			   "  why     Risk.\n");
}

TEST_ROWS(keys_are_the_same_however_their_bytes_are_split, 20)
{
	const char *typed = "é\033[A\033[99;9X\033\r\033[200~a\r\nb\r\033[A\033[201~\xFFz";
	static const uint32_t expected[] = { 0xE9,	KEY_UP,	     KEY_UNKNOWN, KEY_NEWLINE,
					     KEY_PASTE, KEY_UNKNOWN, 'z' };
	AUTO(keys) struct keys k = { 0 };
	size_t count = 0;
	while (*typed) {
		size_t size = strnlen(typed, 1 + unit_random(_i + 1));
		buf_add(&k.bytes, typed, size);
		typed += size;
		for (uint32_t key; (key = keys_next(&k, false));)
			ck_assert(count < COUNT(expected) && key == expected[count++]);
	}
	ck_assert_uint_eq(count, COUNT(expected));
	ck_assert_str_eq(k.pasted.data, "a\nb\n\033[A");
}

TEST(esc_is_known_by_the_pause_after_it)
{
	AUTO(keys) struct keys k = { 0 };
	buf_add_str(&k.bytes, "\033");
	ck_assert(!keys_next(&k, false) && keys_undecided(&k));
	ck_assert_uint_eq(keys_next(&k, true), KEY_ESCAPE);
}

enum { SHOWN_MS = 10000 };

/* Keys come every `gap_ms`, from `first_ms` after the ask was drawn. A dot is a second's silence.
 */
static const struct {
	const char *keys;
	int first_ms, gap_ms;
	bool draft;
	const char *picked;
} typings[] = {
	{ "y.", 900, 80, false, "yes" },
	{ "A\r", 900, 80, false, "always" },
	{ "yes\r", 900, 80, false, "yes" },
	{ "y\r", 900, 2000, true, "yes" },
	{ "\r\r\r.", 900, 2000, false, NULL },
	{ "y\r.", 0, 0, false, NULL },
	{ "y\ry\ry\ry\r.", 100, 600, false, NULL },
	{ "and a yak\r.", 900, 120, false, NULL },
	{ "a. yak\r.", 900, 120, true, NULL },
	{ "hay day\r.", 900, 700, false, NULL },
};

TEST_ROWS(only_a_deliberate_key_answers_an_ask, COUNT(typings))
{
	AUTO(menu) struct menu m = { .guarded = true, .no_default = true, .shown_ms = SHOWN_MS };
	menu_add(&m, "yes", "", NULL);
	menu_add(&m, "always", "", NULL);
	struct typing t = { SHOWN_MS + typings[_i].first_ms, .has_draft = typings[_i].draft };
	enum menu_result result = MENU_PASSED;
	for (const char *key = typings[_i].keys; *key && result != MENU_PICKED; key++) {
		result = *key == '.' ? MENU_TOOK : menu_key(&m, *key, t);
		if (result == MENU_PASSED) {
			buf_cut(&m.held, 0);
			t = (struct typing){ t.now_ms, t.now_ms, .has_draft = *key != '\r' };
		}
		t.now_ms += *key == '.' ? 1000 : typings[_i].gap_ms;
		result = result == MENU_PICKED ? result : menu_tick(&m, t);
	}
	ck_assert_pstr_eq(result == MENU_PICKED ? m.choices[m.at].word : NULL, typings[_i].picked);
}
