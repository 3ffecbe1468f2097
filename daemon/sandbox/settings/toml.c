/* Filtering TOML. Values are copied as they are spelled, so only their extent is parsed. */
#include "daemon/sandbox/settings/filter.h"

#include "common/mem.h"

#define BARE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum { DEPTH_MAX = 32 };

struct reader {
	struct filter *filter;
	const char *at;
	unsigned depth;
	bool bad;
};

static void skip_space(struct reader *r)
{
	while (*(r->at += strspn(r->at, " \t\n")) == '#') {
		size_t size = strcspn(r->at, "\n");
		filter_skip(r->filter, r->at, size);
		r->at += size;
	}
}

static bool accept(struct reader *r, char c)
{
	skip_space(r);
	bool found = *r->at == c;
	r->at += found;
	return found;
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

/* Each copy_ function steps over one thing, and is false if that is to be left out. */
static bool copy_string(struct reader *r, bool secret, struct buf *out)
{
	const char *start = r->at;
	int quotes = start[1] == *start && start[2] == *start ? 3 : 1;
	const char *end = start + quotes;
	while (*end && strncmp(end, start, quotes) != 0 && (quotes == 3 || *end != '\n'))
		end += *end == '\\' && *start == '"' && end[1] ? 2 : 1;
	if ((r->bad |= !is_quote(*end)))
		return false;
	r->at = end + quotes;
	AUTO(mem) char *value = xstrndup(start + quotes, end - start - quotes);
	buf_add(out, start, quotes);
	bool kept = filter_value(r->filter, secret, value, out);
	buf_add(out, start, quotes);
	return kept;
}

/* Sets *secret by the last part of a dotted key. The others may be a registry's own name. */
static void copy_key(struct reader *r, bool *secret, struct buf *out)
{
	for (bool more = true; more && !r->bad;) {
		skip_space(r);
		size_t before = out->size, size = strspn(r->at, BARE);
		buf_add(out, r->at, size);
		r->at += size;
		r->bad |= !size && !(is_quote(*r->at) && copy_string(r, false, out));
		*secret = filter_is_secret_name(buf_str(out) + before);
		if ((more = accept(r, '.')))
			buf_add_char(out, '.');
	}
}

static bool copy_value(struct reader *r, bool secret, struct buf *out);

static bool copy_pair(struct reader *r, bool within_secret, struct buf *out)
{
	bool secret = false;
	copy_key(r, &secret, out);
	buf_add_str(out, " = ");
	r->bad |= !accept(r, '=');
	return !r->bad && copy_value(r, secret || within_secret, out);
}

/* A table can lose a member. An array that has lost one may mean something else. */
static bool copy_members(struct reader *r, char closer, bool secret, struct buf *out)
{
	bool whole = true;
	const char *comma = "";
	buf_add_char(out, *r->at++);
	r->bad |= ++r->depth > DEPTH_MAX;
	while (!r->bad && !accept(r, closer)) {
		AUTO(buf) struct buf member = { 0 };
		bool kept = (closer == '}' ? copy_pair : copy_value)(r, secret, &member);
		if (kept)
			buf_printf(out, "%s%s", TAKE(comma, ", "), buf_str(&member));
		whole &= kept;
		r->bad |= !accept(r, ',') && *r->at != closer;
	}
	r->depth--;
	buf_add_char(out, closer);
	return whole || (closer == '}' && *comma);
}

static bool copy_value(struct reader *r, bool secret, struct buf *out)
{
	r->at += strspn(r->at, " \t");
	if (is_quote(*r->at))
		return copy_string(r, secret, out);
	if (*r->at == '[' || *r->at == '{')
		return copy_members(r, *r->at == '[' ? ']' : '}', secret, out);
	AUTO(mem) char *value = xstrndup(r->at, strspn(r->at, BARE "+.:"));
	r->at += strlen(value);
	r->bad |= !*value;
	return filter_value(r->filter, secret, value, out);
}

static void copy_heading(struct reader *r, struct buf *out)
{
	bool ignored;
	size_t brackets = r->at[1] == '[' ? 2 : 1;
	buf_add(out, r->at, brackets);
	r->at += brackets;
	copy_key(r, &ignored, out);
	while (brackets--) {
		r->bad |= !accept(r, ']');
		buf_add_char(out, ']');
	}
}

bool filter_toml(struct filter *f, const char *text)
{
	struct reader r = { .filter = f, .at = text };
	for (skip_space(&r); *r.at && !r.bad; skip_space(&r)) {
		AUTO(buf) struct buf line = { 0 };
		if (*r.at == '[')
			copy_heading(&r, &line);
		else if (!copy_pair(&r, false, &line))
			continue;
		buf_printf(&f->out, "%s\n", buf_str(&line));
	}
	return !r.bad;
}
