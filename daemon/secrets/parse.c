/* Reading the secrets out of a secret file. */
#include "daemon/secrets/parse.h"

#include "common/mem.h"
#include "daemon/format/pattern.h"
#include "daemon/mask/private_keys.h"

#include <ctype.h>
#include <yaml.h>

enum { DEPTH_MAX = 32, OPEN_QUOTES_MAX = 64, FILE_VALUES_MAX = VALUES_MAX / 4 };

/* Reads every format that is lines of NAME=value or NAME: value, more leniently than any of them.
 */
struct reader {
	const char *at; /* in text that has LF line ends, and a NUL at its end only */
	struct values *out;
	enum suspicion suspicion;
	struct slice name;  /* the latest, which the items of a list share */
	size_t depth;	    /* of brackets */
	size_t open_quotes; /* each has cost a search of the rest */
};

static void skip(struct reader *r, const char *set)
{
	r->at += strspn(r->at, set);
}

static struct slice take_until(struct reader *r, const char *set)
{
	struct slice taken = { r->at, strcspn(r->at, set) };
	r->at += taken.size;
	return taken;
}

/* Takes what stands between quotes, single or tripled. False if none open here, or none close. */
static bool take_quoted(struct reader *r, struct slice *out)
{
	if (!*r->at || !strchr("\"'`", *r->at) || r->open_quotes == OPEN_QUOTES_MAX)
		return false;
	size_t size = r->at[1] == *r->at && r->at[2] == *r->at ? 3 : 1;
	const char *end = r->at + size;
	while (*end && strncmp(end, r->at, size) != 0)
		end += *end == '\\' && *r->at == '"' && end[1] ? 2 : 1;
	/* A quote that was left open must not swallow the lines below it, up to their first. */
	const char *after = end + (*end ? size : 0);
	if (!*end || (memchr(r->at, '\n', end - r->at) && !strchr(" \t\n,;]}", *after))) {
		r->open_quotes++;
		return false;
	}
	*out = (struct slice){ r->at + size, end - r->at - size };
	r->at = after;
	return true;
}

static void parse_settings(const char *text, enum suspicion suspicion, struct values *out);

/* Both as the file spells it and as a program gets it. */
static void consider_quoted(struct reader *r, struct slice text)
{
	AUTO(buf) struct buf plain = { 0 };
	for (size_t i = 0; i < text.size; i++) {
		bool escaped = text.data[i] == '\\' && i + 1 < text.size;
		i += escaped;
		buf_add_char(&plain, escaped && strchr("nr", text.data[i]) ? '\n' : text.data[i]);
	}
	values_consider(r->out, r->name, text, r->suspicion);
	if (plain.size < text.size)
		values_consider(r->out, r->name, slice_of_buf(&plain), r->suspicion);
}

static bool starts_here_document(const char *at)
{
	return str_after(at, "<<") && at[strspn(at, "<-~ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] == '\n';
}

static void read_here_document(struct reader *r)
{
	skip(r, "<-~");
	struct slice word = slice_trim(take_until(r, "\n"));
	const char *start = r->at, *end = start;
	while (*r->at) {
		end = r->at++;
		if (slice_eq(slice_trim(take_until(r, "\n")), word))
			break;
	}
	values_consider(r->out, r->name, (struct slice){ start, end - start }, r->suspicion);
}

/* It ends before a comment, and in a shell before the next assignment. */
static void read_unquoted(struct reader *r)
{
	const char *start = r->at;
	for (;; r->at++) {
		take_until(r, r->depth ? " \t\n,]}" : " \t\n");
		if (*r->at != ' ' && *r->at != '\t')
			break;
		const char *next = r->at + 1;
		size_t name_size = strspn(next, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
		if (*next == '#' || (name_size && next[name_size] == '='))
			break;
	}
	struct slice text = slice_trim(((struct slice){ start, r->at - start }));
	if (slice_starts(text, "\"") || slice_starts(text, "'"))
		text = slice_part(text, 1, text.size);
	consider_quoted(r, text);
	/* A shell stops at a semicolon, and Node at a hash sign. */
	size_t size = strcspn(text.data, "#;\n");
	if (size >= DISTINCT_SIZE_MIN && size < text.size && !memchr(text.data, '=', size))
		consider_quoted(r, slice_part(text, 0, size));
}

static void read_value(struct reader *r)
{
	struct slice text;
	skip(r, " \t");
	if (starts_here_document(r->at)) {
		read_here_document(r);
	} else if ((*r->at == '[' || *r->at == '{') && strchr(" \n\"'", r->at[1])) {
		r->depth++;
		r->at++;
	} else if (take_quoted(r, &text)) {
		consider_quoted(r, text);
		/* JSON in single quotes names its own parts. It has none of those, so this ends. */
		AUTO(mem)
		char *json = r->at[-1] == '\'' && slice_starts(text, "{\"") &&
					     !memchr(text.data, '\'', text.size)
				     ? xstrndup(text.data, text.size)
				     : NULL;
		if (json)
			parse_settings(json, SUSPECT_NOTHING, r->out);
	} else {
		read_unquoted(r);
	}
}

/* Reads a name and its value, a list's item, or a word that is neither. */
static void read_statement(struct reader *r)
{
	struct slice word;
	bool quoted = take_quoted(r, &word);
	if (!quoted)
		word = take_until(r, "= \t\n\"'");
	const char *after = r->at + strspn(r->at, " \t");
	bool colon = !quoted && slice_ends(word, ":");
	if (colon || *after == '=' || (quoted && *after == ':')) {
		r->name = slice_part(word, 0, word.size - colon);
		r->at = after + !colon;
		read_value(r);
	} else if (quoted && r->depth) {
		consider_quoted(r, word);
	} else if (!quoted && !word.size && *r->at) {
		r->at++;
	}
}

/* A setting that is commented out may still be valid. Prose in a comment is no setting. */
static bool is_prose(const char *comment)
{
	comment += strspn(comment, "#; \t");
	comment = str_after(comment, "export ") ?: comment;
	comment += strcspn(comment, "= \t\n");
	return comment[strspn(comment, " ")] != '=';
}

static void parse_settings(const char *text, enum suspicion suspicion, struct values *out)
{
	struct reader r = { text, out, suspicion, .name = slice_of("") };
	for (skip(&r, " \t\n,{"); *r.at; skip(&r, " \t\n,{")) {
		if (*r.at == ']' || *r.at == '}') {
			r.depth -= r.depth > 0;
			r.at++;
		} else if (*r.at != '#' && *r.at != ';') {
			read_statement(&r);
		} else if (is_prose(r.at)) {
			take_until(&r, "\n");
		} else {
			skip(&r, "#;");
		}
	}
}

struct level {
	bool is_mapping, has_key;
	char key[SECRET_NAME_MAX + 1];
};

/* The items of a list, a `value`, and the members of `passwords` go by the name above them. */
static void consider_leaf(const struct level *levels, size_t depth, struct slice text,
			  enum suspicion suspicion, struct values *out)
{
	while (depth > 1 && (!levels[depth].is_mapping || str_eq(levels[depth].key, "value")) &&
	       (*levels[depth - 1].key || !levels[depth - 1].is_mapping))
		depth--;
	if (depth > 1 && among("passwords secrets tokens keys stringData", levels[depth - 1].key))
		suspicion = SUSPECT_PLACE;
	values_consider(out, slice_of(levels[depth].key), text, suspicion);
}

/* JSON is YAML too. False unless it could be read to its end. */
static bool parse_tree(struct slice text, enum suspicion suspicion, struct values *out)
{
	struct level levels[DEPTH_MAX + 1] = { 0 };
	yaml_parser_t parser;
	yaml_event_t event;
	yaml_event_type_t type = YAML_NO_EVENT;
	size_t depth = 0;
	if (!yaml_parser_initialize(&parser))
		return false;
	yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);
	while (type != YAML_STREAM_END_EVENT && depth < DEPTH_MAX &&
	       yaml_parser_parse(&parser, &event)) {
		struct level *l = &levels[depth];
		type = event.type;
		if (type == YAML_SCALAR_EVENT) {
			struct slice scalar = { (const char *)event.data.scalar.value,
						event.data.scalar.length };
			if (l->is_mapping && !l->has_key)
				snprintf(l->key, sizeof(l->key), "%s", scalar.data);
			else if (depth)
				consider_leaf(levels, depth, scalar, suspicion, out);
		}
		if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
			depth--;
		else
			l->has_key = depth && !l->has_key;
		if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
			levels[++depth] =
				(struct level){ .is_mapping = type == YAML_MAPPING_START_EVENT };
		yaml_event_delete(&event);
	}
	yaml_parser_delete(&parser);
	return type == YAML_STREAM_END_EVENT;
}

static void parse_netrc(const char *text, struct values *out)
{
	struct reader r = { text, out, SUSPECT_CERTAIN, .name = slice_of("password") };
	for (bool is_password = false; skip(&r, " \t\n"), *r.at;) {
		struct slice word;
		if (!take_quoted(&r, &word))
			word = take_until(&r, " \t\n");
		if (is_password)
			consider_quoted(&r, word);
		is_password = !is_password && slice_eq(word, r.name);
	}
}

/* host:port:database:user:password */
static void parse_pgpass(const char *text, struct values *out)
{
	struct reader r = { text, out, SUSPECT_CERTAIN, .name = slice_of("password") };
	for (skip(&r, "\n"); *r.at; skip(&r, "\n")) {
		bool comment = *r.at == '#';
		for (int field = 0; field < 4; field++) {
			take_until(&r, ":\n");
			r.at += *r.at == ':';
		}
		struct slice password = take_until(&r, "\n");
		if (!comment)
			consider_quoted(&r, password);
	}
}

/* One word is a key or a password. Anything longer has to show by its form that it is secret. */
static void parse_bare(const char *name, struct slice text, struct values *out)
{
	text = slice_trim(text);
	if (strcspn(text.data, " \t\n") >= text.size)
		values_consider(out, slice_of(name), text, SUSPECT_CERTAIN);
	else if (slice_find(text, 0, slice_of("://")) != SIZE_MAX)
		values_consider(out, slice_of(name), text, SUSPECT_NOTHING);
	else if (!values_add_forms(out, slice_of(PRIVATE_KEY_NAME), text) &&
		 !strstr(text.data, "-----"))
		parse_settings(text.data, SUSPECT_NOTHING, out);
}

/* Appends content as UTF-8 with LF line ends. PowerShell saves UTF-16. */
static void add_clean(struct buf *out, struct slice content)
{
	AUTO(buf) struct buf decoded = { 0 };
	if (slice_is_utf16(content))
		slice_decode_utf16(content, &decoded);
	content = slice_skip_bom(decoded.size ? slice_of_buf(&decoded) : content);
	for (size_t i = 0; i < content.size; i++) {
		char c = content.data[i];
		if (c != '\r' || i + 1 == content.size || content.data[i + 1] != '\n')
			buf_add_char(out, c == '\r' || !c ? '\n' : c);
	}
}

void parse_secrets(const struct secret_file *kind, const char *name, struct slice content,
		   struct values *out)
{
	/* One huge file must not push out the secrets of the others. */
	AUTO(values) struct values found = { .limit = FILE_VALUES_MAX };
	AUTO(buf) struct buf clean = { 0 };
	add_clean(&clean, content);
	struct slice text = slice_of_buf(&clean);
	enum suspicion suspicion = kind->dedicated ? SUSPECT_PLACE : SUSPECT_NOTHING;
	if (kind->format == SECRET_NETRC)
		parse_netrc(text.data, &found);
	else if (kind->format == SECRET_PGPASS)
		parse_pgpass(text.data, &found);
	else if (kind->format == SECRET_BARE)
		parse_bare(name, text, &found);
	else if (kind->format != SECRET_TREE || !parse_tree(text, suspicion, &found))
		parse_settings(text.data, suspicion, &found);
	values_merge(out, &found);
}
