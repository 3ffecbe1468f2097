/* What the terminal client reads: a model's Markdown in pieces, and a keyboard's bytes. */
#include "tests/fuzz/fuzz.h"

#include "client/terminal/keys.h"
#include "client/terminal/prose.h"
#include "common/text.h"

/* What a line end means depends, by design, on what arrives with it. */
static void add_keys(struct keys *k, bool settled, struct buf *seen)
{
	for (uint32_t key; (key = keys_next(k, settled));)
		if (key != KEY_ENTER && key != KEY_NEWLINE)
			buf_printf(seen, "%x %s\n", key,
				   key == KEY_PASTE ? buf_str(&k->pasted) : "");
}

static struct buf keys_of(struct slice left, fuzz_cut *cut)
{
	AUTO(keys) struct keys k = { 0 };
	struct buf seen = { 0 };
	while (left.size) {
		struct slice piece = cut(&left);
		buf_add(&k.bytes, piece.data, piece.size);
		add_keys(&k, false, &seen);
	}
	add_keys(&k, true, &seen);
	REQUIRE(!keys_undecided(&k));
	return seen;
}

static void the_only_controls_are_styles(const struct buf *rows)
{
	const char *text = buf_str(rows);
	REQUIRE(text_is_valid(text, rows->size) && strlen(text) == rows->size, "%s", text);
	for (const char *at = text; *at; at++) {
		unsigned char c = *at;
		const char *style = str_after(at, "\033[0");
		if (style)
			REQUIRE(style[strspn(style, "0123456789;")] == 'm', "%s", at);
		else
			REQUIRE(c == '\n' || c == '\t' ||
					(c >= ' ' && c != 0x7f &&
					 (c != 0xc2 || (unsigned char)at[1] >= 0xa0)),
				"%s", at);
	}
}

/* The daemon sends valid text, in whole characters. */
static void a_reply_cannot_drive_the_terminal(struct slice input)
{
	AUTO(buf) struct buf reply = { 0 }, rows = { 0 };
	AUTO(prose) struct prose p = { 0 };
	struct markdown_look look = { 1 + fuzz_random(100), fuzz_random(2) };
	text_add_valid(&reply, input.data, strnlen(input.data, input.size));
	size_t sent = 0;
	for (struct slice left = slice_of_buf(&reply); left.size;) {
		fuzz_piece(&left);
		size_t end = text_whole(reply.data, reply.size - left.size);
		AUTO(mem) char *piece = xstrndup(reply.data + sent, end - sent);
		prose_add(&p, TAKE(sent, end), piece, look, &rows);
	}
	prose_preview(&p, look, 1 + fuzz_random(10), &rows);
	prose_finish(&p, buf_str(&reply), look, &rows);
	the_only_controls_are_styles(&rows);
}

void fuzz_one(struct slice input)
{
	require_same_bufs(keys_of(input, fuzz_whole), keys_of(input, fuzz_piece));
	a_reply_cannot_drive_the_terminal(input);
}
