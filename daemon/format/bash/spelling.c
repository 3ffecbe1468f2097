/* Small facts about how shell text is spelled. */
#include "daemon/format/bash/spelling.h"

#include <ctype.h>
#include <unistr.h>

static uint32_t read_number(const char **at, const char *end, unsigned base, unsigned most)
{
	static const char digits[] = "0123456789abcdef";
	uint32_t value = 0;
	for (; most && *at < end; most--, (*at)++) {
		const char *digit = memchr(digits, tolower((unsigned char)**at), base);
		if (!digit)
			break;
		value = value * base + (digit - digits);
	}
	return value;
}

/* Writes what the escape after a backslash stands for, and gives the new end of `out`. */
static char *unescape_one(const char **at, const char *end, char *out)
{
	static const char letters[] = "abeEfnrtv\\'\"?", values[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
	char c = *(*at)++;
	const char *letter = strchr(letters, c);
	bool hex_follows = *at < end && isxdigit((unsigned char)**at);
	if (letter) {
		*out++ = values[letter - letters];
	} else if (c >= '0' && c <= '7') {
		(*at)--;
		*out++ = (char)read_number(at, end, 8, 3);
	} else if (c == 'x' && *at < end && **at == '{') {
		(*at)++;
		*out++ = (char)read_number(at, end, 16, UINT32_MAX);
		*at += *at < end && **at == '}';
	} else if (c == 'x' && hex_follows) {
		*out++ = (char)read_number(at, end, 16, 2);
	} else if ((c == 'u' || c == 'U') && hex_follows) {
		int size = u8_uctomb((uint8_t *)out, read_number(at, end, 16, c == 'u' ? 4 : 8), 4);
		out += size > 0 ? size : 0;
	} else if (c == 'c' && *at < end) {
		*out++ = *(*at)++ & 0x1f;
	} else {
		*out++ = '\\';
		*out++ = c;
	}
	return out;
}

const char *spelling_unescape(struct arena *a, const char *text, size_t size)
{
	char *value = arena_alloc(a, size + 1), *out = value;
	for (const char *end = text + size; text < end;) {
		char c = *text++;
		if (c == '\\' && text < end)
			out = unescape_one(&text, end, out);
		else
			*out++ = c;
	}
	return value;
}

size_t spelling_name_size(const char *text)
{
	size_t size = 0;
	while (text[size] == '_' || (size ? isalnum : isalpha)((unsigned char)text[size]))
		size++;
	return size;
}
