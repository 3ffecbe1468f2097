/* Finding the lines of private keys in PEM, OpenSSH or PGP armor. */
#include "daemon/mask/private_keys.h"

#include <ctype.h>
#include <sys/param.h>

/* Only a body's last line is shorter than FULL_LINE_MIN. */
enum { FULL_LINE_MIN = 16, LINE_MAX_SIZE = 8 << 10, LABEL_MAX = 32, HEADERS_MAX = 5 };

static bool is_base64(char c)
{
	return isalnum((unsigned char)c) || c == '+' || c == '/' || c == '=';
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* The size of the line break at this place, be it a real one or an escape; 0 if there is none. */
static size_t break_size(struct slice text, size_t at)
{
	if (text.data[at] == '\n')
		return 1;
	return text.data[at] == '\\' && at + 1 < text.size && text.data[at + 1] == 'n' ? 2 : 0;
}

static size_t break_after(struct slice text, size_t at)
{
	size_t limit = MIN(text.size, at + LINE_MAX_SIZE);
	while (at < limit && !break_size(text, at))
		at++;
	return at;
}

/* The start of the line that holds `at`. *previous is where the line before it ends. */
static size_t break_before(struct slice text, size_t at, size_t *previous)
{
	for (size_t limit = at - MIN(at, LINE_MAX_SIZE); at > limit; at--)
		if (break_size(text, at - 1))
			return *previous = at - 1, at - 1 + break_size(text, at - 1);
	return *previous = at;
}

/* Less the quotes, commas and the like with which a program's text continues a string. */
static size_t trim_end(struct slice text, size_t start, size_t end)
{
	for (; end > start; end--) {
		char last = text.data[end - 1], before = end - start > 1 ? text.data[end - 2] : ' ';
		if (!is_one_of(last, "\"'`,;\\\r\t )") && !(last == 'r' && before == '\\') &&
		    !(last == '+' && is_one_of(before, "\"' ")))
			break;
	}
	return end;
}

/* The base64 that is all that a line says, after whatever numbers or names the line. */
static struct span body_of(struct slice text, size_t start, size_t end)
{
	struct span body = { .end = trim_end(text, start, end), .name = PRIVATE_KEY_NAME };
	for (body.start = body.end; body.start > start && is_base64(text.data[body.start - 1]);)
		body.start--;
	size_t before = body.start;
	while (before > start && is_one_of(text.data[before - 1], " \"'`"))
		before--;
	if (before > start && !is_one_of(text.data[before - 1], "\t:-+|>#*"))
		body.start = body.end;
	return body;
}

static bool is_full(struct span body)
{
	return body.end - body.start >= FULL_LINE_MIN;
}

static bool holds(struct slice text, size_t start, size_t end, const char *sought)
{
	return memmem(text.data + start, end - start, sought, strlen(sought));
}

/* Whether it is no more than a line's number or name, a header, or what joins two strings. */
static bool is_filler(struct slice text, size_t start, size_t end)
{
	size_t last = trim_end(text, start, end);
	bool numbered = last < end && text.data[last] == '\t';
	return last == start || numbered || is_one_of(text.data[last - 1], ":-") ||
	       holds(text, start, end, "Proc-Type: ") || holds(text, start, end, "DEK-Info: ") ||
	       holds(text, start, end, "Version: ") || holds(text, start, end, "Comment: ");
}

/* A shell makes one line of a key that it expands without quotes. */
static size_t find_joined(struct slice text, size_t at, struct spans *out)
{
	for (bool begun = false;; begun = true) {
		struct span body = { at + (at < text.size && text.data[at] == ' '),
				     .name = PRIVATE_KEY_NAME };
		for (body.end = body.start; body.end < text.size && is_base64(text.data[body.end]);)
			body.end++;
		if (is_full(body) || begun)
			spans_add(out, body);
		if (!is_full(body))
			return at;
		at = body.end;
	}
}

/* Returns how far it came. */
static size_t find_below(struct slice text, size_t at, struct spans *out)
{
	at = find_joined(text, at, out);
	size_t end = break_after(text, at);
	if (trim_end(text, at, end) > at)
		return at;
	bool begun = false;
	for (size_t fillers = 0; end < text.size && fillers <= HEADERS_MAX;) {
		at = end + break_size(text, end);
		end = break_after(text, at);
		struct span body = body_of(text, at, end);
		if (holds(text, at, end, "-----"))
			break;
		if (!is_full(body) && is_filler(text, at, end)) {
			fillers++;
			continue;
		}
		if (is_full(body) || begun)
			spans_add(out, body);
		if (!is_full(body))
			break;
		begun = true;
		fillers = 0;
	}
	return at;
}

/* Looks no further up than `limit`. A short last line counts only below a full one, and PGP puts
 * its checksum below that. */
static void find_above(struct slice text, size_t at, size_t limit, struct spans *out)
{
	struct span last[2];
	size_t end, waiting = 0, fillers = 0;
	bool begun = false;
	break_before(text, at, &end);
	while (end > limit && fillers < 2) {
		size_t previous, start = break_before(text, end, &previous);
		struct span body = body_of(text, start, end);
		if (is_full(body)) {
			while (waiting)
				spans_add(out, last[--waiting]);
			spans_add(out, body);
			begun = true;
			fillers = 0;
		} else if (is_filler(text, start, end)) {
			fillers++;
		} else if (begun || body.start == body.end || waiting == COUNT(last)) {
			break;
		} else {
			last[waiting++] = body;
		}
		end = previous;
	}
}

void private_keys_find(struct slice text, struct spans *out)
{
	const struct slice kind = slice_of("PRIVATE KEY");
	for (size_t at = 0, done = 0; (at = slice_find(text, at, kind)) != SIZE_MAX; done = at) {
		size_t label = at - MIN(at, LABEL_MAX), marker = at;
		at += kind.size;
		if (slice_starts(slice_part(text, at, text.size), " BLOCK"))
			at += strlen(" BLOCK");
		if (!slice_starts(slice_part(text, at, text.size), "-----"))
			continue;
		at += strlen("-----");
		if (holds(text, label, marker, "BEGIN "))
			at = find_below(text, at, out);
		else if (holds(text, label, marker, "END "))
			find_above(text, marker, done, out);
	}
}

bool private_keys_may_hold(struct slice line)
{
	struct span body = body_of(line, 0, break_after(line, 0));
	return body.start < body.end;
}
