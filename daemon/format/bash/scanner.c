/* Moving through a script: tokens, blanks and here-documents. */
#include "daemon/format/bash/scanner.h"

#include "common/buf.h"
#include "daemon/format/budget.h"

struct heredoc {
	struct redirect *redirect;
	bool strip_tabs;
};

bool scan_accept(struct scanner *s, const char *token)
{
	const char *start = s->at;
	for (; *token && scan_peek(s) == *token; token++)
		s->at++;
	if (*token)
		s->at = start;
	return !*token;
}

bool scan_sees(struct scanner *s, const char *token)
{
	const char *start = s->at;
	bool seen = scan_accept(s, token);
	s->at = start;
	return seen;
}

void scan_fail(struct scanner *s, const char *error)
{
	s->failed = true;
	if (!s->script->error)
		s->script->error = error;
}

void scan_expect(struct scanner *s, const char *token, const char *error)
{
	if (!scan_accept(s, token))
		scan_fail(s, error);
}

static void give_up(struct scanner *s)
{
	s->script->too_complex = true;
	scan_fail(s, "it is too complex");
}

void scan_spend(struct scanner *s, size_t cost)
{
	if (!budget_spend(s->budget, cost))
		give_up(s);
}

bool scan_descend(struct scanner *s)
{
	if (s->depth >= SYNTAX_DEPTH_MAX || s->script->too_complex) {
		give_up(s);
		return false;
	}
	s->depth++;
	return true;
}

struct scanner scan_within(const struct scanner *s, const char *text, size_t size)
{
	return (struct scanner){
		.arena = s->arena,
		.at = text,
		.end = text + size,
		.posix = s->posix,
		.depth = s->depth,
		.budget = s->budget,
		.script = s->script,
	};
}

bool scan_ends_word(char c)
{
	static const bool ends[256] = {
		[0] = 1,   [' '] = 1, ['\t'] = 1, ['\n'] = 1, [';'] = 1, ['&'] = 1,
		['|'] = 1, ['('] = 1, [')'] = 1,  ['<'] = 1,  ['>'] = 1
	};
	return ends[(unsigned char)c];
}

bool scan_sees_arithmetic(struct scanner *s)
{
	const char *at = s->at;
	char quote = 0;
	for (size_t open = 1; at < s->end && open; at++) {
		if (*at == '\\' && quote != '\'' && at + 1 < s->end)
			at++;
		else if (quote)
			quote = *at == quote ? 0 : quote;
		else if (strchr("'\"`", *at))
			quote = *at;
		else
			open += (*at == '(') - (*at == ')');
	}
	scan_spend(s, at - s->at);
	return at < s->end && *at == ')';
}

static const char *line_end(const char *at, const char *end)
{
	const char *newline = memchr(at, '\n', end - at);
	return newline ? newline : end;
}

void scan_blanks(struct scanner *s)
{
	char c = scan_peek(s);
	for (; c == ' ' || c == '\t'; c = scan_peek(s))
		s->at++;
	if (c == '#')
		s->at = line_end(s->at, s->end);
}

void scan_await_heredoc(struct scanner *s, struct redirect *r, bool strip_tabs)
{
	*ARENA_PUSH(s->arena, s->heredocs, s->heredoc_count) = (struct heredoc){ r, strip_tabs };
}

/* Appends the next line, without its newline. Unless literal, a last backslash joins two. */
static void take_line(struct scanner *s, bool literal, bool strip_tabs, struct buf *out)
{
	while (strip_tabs && s->at < s->end && *s->at == '\t')
		s->at++;
	for (bool joined = true; joined;) {
		const char *end = line_end(s->at, s->end), *slashes = end;
		while (slashes > s->at && slashes[-1] == '\\')
			slashes--;
		joined = !literal && (end - slashes) % 2 && end < s->end;
		buf_add(out, s->at, end - s->at - joined);
		s->at = end + (end < s->end);
	}
}

static void read_heredoc(struct scanner *s, const struct heredoc *h)
{
	AUTO(buf) struct buf delimiter = { 0 };
	AUTO(buf) struct buf body = { 0 };
	bool literal = false;
	for (const struct part *p = h->redirect->target->parts; p; p = p->next) {
		if (p->kind != PART_TEXT) {
			scan_fail(s, "a here-document's delimiter holds an expansion");
			return;
		}
		buf_add(&delimiter, p->text, p->size);
		literal |= p->quoted;
	}
	bool ended = false;
	while (!ended && s->at < s->end) {
		size_t start = body.size;
		const char *line_start = s->at;
		take_line(s, literal, h->strip_tabs, &body);
		const char *line = buf_str(&body) + start;
		bool starts = body.size - start >= delimiter.size &&
			      memcmp(line, buf_str(&delimiter), delimiter.size) == 0;
		/* Bash lets the `)` of a substitution share the delimiter's line. */
		bool closes = starts && s->in_substitution && strchr(line + delimiter.size, ')');
		if (closes) {
			while (h->strip_tabs && *line_start == '\t')
				line_start++;
			s->at = line_start;
			scan_expect(s, buf_str(&delimiter), "a here-document ends unclearly");
		}
		ended = closes || (starts && !line[delimiter.size]);
		if (ended)
			buf_cut(&body, start);
		else
			buf_add_char(&body, '\n');
	}
	if (!ended)
		scan_fail(s, "a here-document has no end");
	struct scanner inner =
		scan_within(s, arena_copy(s->arena, buf_str(&body), body.size), body.size);
	h->redirect->target = word_read_document(&inner, literal);
}

void scan_lines(struct scanner *s)
{
	for (scan_blanks(s); scan_accept(s, "\n"); scan_blanks(s)) {
		struct heredoc *heredocs = TAKE(s->heredocs, NULL);
		size_t count = TAKE(s->heredoc_count, 0);
		for (size_t i = 0; i < count; i++)
			read_heredoc(s, &heredocs[i]);
	}
}
