/* Filtering the formats that have a key and a value on each line. A line that is neither that nor a
 * section's heading is left out. */
#include "daemon/sandbox/settings/filter.h"

#include "common/mem.h"
#include "common/text.h"

#define BLANKS " \t\f"

struct dialect {
	const char *separators, *comments;
	bool indents_continue;	   /* a line that is indented further belongs to the value above */
	bool backslashes_continue; /* and a backslash may escape a colon */
	bool late_comments;	   /* one may follow a value */
	bool scoped;		   /* a key may start with a registry or scope, and a colon */
	bool keeps_user;
};

static size_t line_size(const char *line)
{
	return strcspn(line, "\n");
}

static bool is_blank_or_comment(const struct dialect *d, const char *line)
{
	char first = line[strspn(line, BLANKS)];
	return !first || first == '\n' || strchr(d->comments, first);
}

/* Appends the line at *at with those that continue it, and steps past them. */
static void read_statement(struct filter *f, const struct dialect *d, const char **at,
			   struct buf *out)
{
	size_t indent = strspn(*at, BLANKS);
	for (const char *line = *at + indent;; line = *at + strspn(*at, BLANKS)) {
		size_t size = line_size(line), backslashes = 0;
		while (backslashes < size && line[size - 1 - backslashes] == '\\')
			backslashes++;
		bool joined = d->backslashes_continue && backslashes % 2;
		buf_add(out, line, size - joined);
		for (*at = text_next_line(line); !joined && **at && is_blank_or_comment(d, *at);
		     *at = text_next_line(*at))
			filter_skip(f, *at, line_size(*at));
		if (joined && **at)
			continue;
		if (!d->indents_continue || *out->data == '[' || strspn(*at, BLANKS) <= indent)
			return;
		buf_add_str(out, "\n\t");
	}
}

static void unescape_colons(struct buf *statement)
{
	size_t kept = 0;
	for (const char *at = strpbrk(statement->data, "=:" BLANKS); at && *at; at++) {
		kept = kept ?: (size_t)(at - statement->data);
		if (*at == '\\' && at[1] && !strchr(":=/@", at[1]))
			statement->data[kept++] = *at++;
		else if (*at == '\\' && at[1])
			at++;
		statement->data[kept++] = *at;
	}
	if (kept)
		buf_cut(statement, kept);
}

static void cut_comment(struct filter *f, const struct dialect *d, char *value)
{
	for (char *at = value; d->late_comments && *at; at++)
		if (strchr(d->comments, *at) && (at == value || strchr(BLANKS, at[-1]))) {
			filter_skip(f, at, strlen(at));
			*at = 0;
			break;
		}
	value[text_trimmed_size(value, strlen(value))] = 0;
}

static void add_setting(struct filter *f, const struct dialect *d, char *statement)
{
	size_t key_size = strcspn(statement, d->separators);
	char *value = statement + key_size;
	value += strspn(value, BLANKS);
	value += *value && strchr("=:", *value);
	value += strspn(value, BLANKS);
	AUTO(mem) char *between = xstrndup(statement + key_size, value - statement - key_size);
	AUTO(mem) char *key = xstrndup(statement, key_size);
	AUTO(mem) char *name = xstrndup(key, text_trimmed_size(key, key_size));
	cut_comment(f, d, value);

	size_t size = strlen(value);
	bool quoted = size >= 2 && strchr("\"'", *value) && value[size - 1] == *value;
	AUTO(mem) char *inner = xstrndup(value + quoted, size - 2 * quoted);
	bool secret = filter_is_secret_name((d->scoped ? strrchr(name, ':') : NULL) ?: name) &&
		      !(d->keeps_user && str_eq(name, "user"));
	AUTO(buf) struct buf shown_key = { 0 }, shown = { 0 };
	/* A token that stands alone may end in `=`. */
	if (!*between || !*name || *value == '=' || (!size && strlen(name) > 24) ||
	    strchr(key, '\n'))
		f->withheld = true;
	else if (filter_value(f, false, key, &shown_key) && filter_value(f, secret, inner, &shown))
		buf_printf(&f->out, "%s%s%.*s%s%.*s\n", buf_str(&shown_key), between, quoted, value,
			   buf_str(&shown), quoted, value);
}

static bool filter_lines(struct filter *f, const struct dialect *d, const char *text)
{
	for (const char *at = text; *at;) {
		if (is_blank_or_comment(d, at)) {
			filter_skip(f, at, line_size(at));
			at = text_next_line(at);
			continue;
		}
		AUTO(buf) struct buf statement = { 0 }, heading = { 0 };
		read_statement(f, d, &at, &statement);
		if (d->backslashes_continue)
			unescape_colons(&statement);
		char *end = *statement.data == '[' ? strchr(statement.data, ']') : NULL;
		if (!end) {
			add_setting(f, d, statement.data);
			continue;
		}
		filter_skip(f, end, strlen(end));
		end[1] = 0;
		if (!filter_value(f, false, statement.data, &heading))
			return false;
		buf_printf(&f->out, "%s\n", buf_str(&heading));
	}
	return true;
}

bool filter_npmrc(struct filter *f, const char *text)
{
	return filter_lines(
		f, &(struct dialect){ "=", "#;", .late_comments = true, .scoped = true }, text);
}

bool filter_yarnrc(struct filter *f, const char *text)
{
	return filter_lines(
		f, &(struct dialect){ BLANKS, "#", .late_comments = true, .scoped = true }, text);
}

bool filter_ini(struct filter *f, const char *text)
{
	return filter_lines(f, &(struct dialect){ "=:", "#;", .indents_continue = true }, text);
}

bool filter_mysql(struct filter *f, const char *text)
{
	return filter_lines(
		f, &(struct dialect){ "=", "#;", .late_comments = true, .keeps_user = true }, text);
}

bool filter_properties(struct filter *f, const char *text)
{
	return filter_lines(f, &(struct dialect){ "=:" BLANKS, "#!", .backslashes_continue = true },
			    text);
}
