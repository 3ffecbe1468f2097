/* Turning bytes from outside into text that is safe to store or show. */
#include "common/text.h"

#include <ctype.h>
#include <unistr.h>

bool text_is_valid(const char *data, size_t size)
{
	return !u8_check((const uint8_t *)data, size);
}

void text_add_valid(struct buf *out, const char *data, size_t size)
{
	const uint8_t *at = (const uint8_t *)(size ? data : ""), *end = at + size;
	for (const uint8_t *bad; (bad = u8_check(at, end - at));) {
		ucs4_t replaced;
		buf_add(out, at, bad - at);
		buf_add_str(out, "\xEF\xBF\xBD");
		at = bad + u8_mbtouc(&replaced, bad, end - bad);
	}
	buf_add(out, at, end - at);
}

static bool steers_display(ucs4_t c)
{
	return c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x061C || c == 0x200E || c == 0x200F ||
	       (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* These take no room, and unlike the joiners are no part of any script. Tags can spell whole
 * sentences that only a model sees. */
static bool is_unseen(ucs4_t c)
{
	return c == 0x200B || (c >= 0x2060 && c <= 0x2064) || (c >= 0xE0000 && c <= 0xE007F);
}

/* A character beyond ASCII is spelled as JSON spells it. */
static void spell_out(struct buf *out, ucs4_t c)
{
	uint16_t units[2];
	int count = u16_uctomb(units, c, COUNT(units));
	for (int i = 0; i < count; i++)
		buf_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", units[i]);
}

void text_add_visible(struct buf *out, const char *data, size_t size, const char *keep)
{
	for (size_t at = 0; at < size;) {
		ucs4_t c;
		int length = u8_mbtouc(&c, (const uint8_t *)data + at, size - at);
		if (c == 0xFFFD)
			text_add_valid(out, data + at, length);
		else if (!(steers_display(c) || is_unseen(c)) ||
			 (c && c < 0x20 && strchr(keep, (int)c)))
			buf_add(out, data + at, length);
		else
			spell_out(out, c);
		at += length;
	}
}

size_t text_bom_size(const char *data, size_t size)
{
	return size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

size_t text_whole(const char *data, size_t size)
{
	for (size_t back = 1; back < 4 && back <= size; back++) {
		ucs4_t c;
		if (u8_mbtoucr(&c, (const uint8_t *)data + size - back, back) == -2)
			return size - back;
	}
	return size;
}

size_t text_trimmed_size(const char *data, size_t size)
{
	while (size && isspace((unsigned char)data[size - 1]))
		size--;
	return size;
}

const char *text_next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');
	return *end ? end + 1 : end;
}

void text_add_quoted(struct buf *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+./:,@%=";
	/* NAME=value would be an assignment at the start of a line. */
	if (*word && !word[strspn(word, plain)] && (out->size || !strchr(word, '='))) {
		buf_add_str(out, word);
		return;
	}
	buf_add_char(out, '\'');
	for (; *word; word++)
		buf_add(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	buf_add_char(out, '\'');
}

/* FNV-1a. */
uint64_t text_hash(uint64_t earlier, const void *data, size_t size)
{
	uint64_t hash = earlier ?: 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
	return hash;
}
