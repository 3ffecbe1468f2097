/* Telling which values, or parts of them, are secrets. */
#include "daemon/mask/values.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/format/pattern.h"
#include "daemon/mask/forms.h"
#include "daemon/mask/variables.h"

#include <ctype.h>
#include <nettle/base16.h>
#include <sys/param.h>

enum { TEXT_MAX = 4 << 10, WORD_MAX = 32, LABEL_MAX = 20, URL_KEY_MIN = 20 };

/* A name that ends in one of these describes a secret, or sets something up, and holds none. */
static const char plain_endings[] =
	"URL URI URLS URIS ENDPOINT HOST HOSTS HOSTNAME SERVER DOMAIN PORT ORIGIN ORIGINS REGISTRY "
	"REPOSITORY PATH FILE FILENAME DIR DIRECTORY NAME NAMESPACE ID IDS ARN USER USERNAME LOGIN "
	"EMAIL REGION ZONE PROFILE BUCKET DATABASE PROJECT ENV ENVIRONMENT MODE TYPE KIND METHOD "
	"PROVIDER DRIVER BACKEND STRATEGY ALGORITHM ALG ISSUER AUDIENCE SCOPE SCOPES HEADER PREFIX "
	"ALIAS ENABLED DISABLED REQUIRED SECURE TTL TIMEOUT EXPIRY EXPIRES EXPIRATION LIFETIME IN AT "
	"AGE SECONDS MINUTES HOURS DAYS LENGTH SIZE LIMIT COUNT ROUNDS VERSION COMMIT SHA DIGEST TAG "
	"IMAGE MODEL LEVEL FORMAT LOCALE OUTPUT SOCK HELPER POLICY HASHER MAX MIN VALIDITY DURATION "
	"INTERVAL WINDOW MS STORE STORAGE FIELD COLUMN TABLE ROLE CLASS ENGINE SCHEME ENCODING";

/* Keys by which data is found, and which open nothing. */
static const char plain_keys[] = "*SORT_KEY *PARTITION_KEY *PRIMARY_KEY *FOREIGN_KEY *RANGE_KEY "
				 "*ROUTING_KEY *CACHE_KEY";

/* Words for a secret, beside those by which variables are withheld from commands. */
static const char secret_words[] =
	"SALT PEPPER PW PWD PSK PIN MNEMONIC PHRASE PASSCODE DBPASS DBPW DBPWD MAILPASS MYSQLPASS SMTPPASS ADMINPASS ROOTPASS MASTERKEY";

/* These say which of several secrets is meant, as in DB_PASSWORD_PROD. */
static const char qualifiers[] = "PROD PRODUCTION LIVE DEV DEVELOPMENT TEST STAGING STAGE LOCAL CI "
				 "OLD NEW PREVIOUS BACKUP ADMIN ROOT RO RW V";

static const char switches[] =
	"true false yes no on off null none nil undefined required optional 0 1 ~ todo tbd your_* your-* replace?me replace?this replace?with*";

/* Defaults that are written everywhere, whether or not this project's tracked files have them. */
static const char defaults[] = "password postgres changeme change_me change-me changeit "
			       "placeholder development production localhost minioadmin not-needed";

bool value_name_allows(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '-';
}

static bool is_among(const char *list, struct slice text)
{
	char word[WORD_MAX + 1] = { 0 };
	for (size_t i = 0; i < text.size && i < WORD_MAX; i++)
		word[i] = (char)tolower((unsigned char)text.data[i]);
	return text.size <= WORD_MAX && among_patterns(list, word);
}

static bool is_made_of(struct slice text, const char *set)
{
	size_t i = 0;
	while (i < text.size && strchr(set, text.data[i]))
		i++;
	return i == text.size;
}

/* Whether it stands in for a value, or says where to get one. */
static bool is_placeholder(struct slice text)
{
	static const char *const starts[] = { "${", "$(", "{{", "<%", "op://", "ENC[", "[masked:" };
	for (size_t i = 0; i < COUNT(starts); i++)
		if (slice_starts(text, starts[i]))
			return true;
	bool variable = slice_starts(text, "$") &&
			is_made_of(text, "$ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
	return variable || is_made_of(text, "xX*.-_") || is_among(switches, text) ||
	       (slice_starts(text, "<") && slice_ends(text, ">")) || slice_ends(text, "...") ||
	       slice_ends(text, "xxxxxxxx");
}

static void drop_value(struct value *v)
{
	free(v->name);
	free(v->text);
}

/* Of a name such as `//registry.example/:_authToken`, the last part says enough. */
static struct slice short_name(struct slice name)
{
	size_t start = name.size;
	while (start && name.size - start < SECRET_NAME_MAX &&
	       value_name_allows(name.data[start - 1]))
		start--;
	return start < name.size ? slice_part(name, start, name.size) : slice_of("secret");
}

/* One name with very many values, such as that of private keys, must not push out the others. */
static void make_room(struct values *v, struct slice name)
{
	size_t oldest = 0;
	while (oldest < v->count && !slice_eq(slice_of(v->items[oldest].name), name))
		oldest++;
	oldest %= v->count--;
	drop_value(&v->items[oldest]);
	memmove(&v->items[oldest], &v->items[oldest + 1], (v->count - oldest) * sizeof(*v->items));
}

static void add(struct values *v, struct slice name, struct slice text, size_t from, size_t to)
{
	if (from == to || (v->limit && v->count == v->limit) ||
	    is_placeholder(slice_part(text, from, to)) || memchr(text.data, 0, text.size))
		return;
	name = short_name(name);
	for (const struct value *known = v->items; known < v->items + v->count; known++)
		if (*known->text == *text.data && known->from == from &&
		    slice_eq(slice_of(known->text), text) && slice_eq(slice_of(known->name), name))
			return;
	if (v->count == VALUES_MAX)
		make_room(v, name);
	bool common =
		text.size < DISTINCT_SIZE_MIN || is_among(defaults, slice_part(text, from, to));
	*PUSH(v->items, v->count) = (struct value){ xstrndup(name.data, name.size),
						    xstrndup(text.data, text.size),
						    from,
						    to,
						    common,
						    .is_new = true };
	v->changes++;
}

/* A very long line goes in pieces, so that the context in which one is recognized has a bound. */
static void add_line(struct values *v, struct slice name, struct slice line)
{
	for (size_t at = 0; at < line.size; at += TEXT_MAX) {
		size_t start = MIN(at, line.size - MIN(line.size, TEXT_MAX));
		struct slice piece = slice_part(line, start, MIN(start + TEXT_MAX, line.size));
		add(v, name, piece, 0, piece.size);
	}
}

/* As JSON, PHP's JSON, Python and bash print a string, and as a program puts it into a URL. */
static void add_escaped(struct values *v, struct slice name, struct slice line)
{
	static const char in_url[] = " !\"#$%&'()*+,/:;<=>?@[\\]^`{|}";
	static const char *const specials[] = { "\\\"", "\\\"/", "\\", "\\'", "\\\"$`", in_url };
	for (size_t way = 0; way < COUNT(specials); way++) {
		AUTO(buf) struct buf escaped = { 0 };
		for (size_t i = 0; i < line.size; i++) {
			if (!strchr(specials[way], line.data[i]))
				buf_add_char(&escaped, line.data[i]);
			else
				buf_printf(&escaped, specials[way] == in_url ? "%%%02X" : "\\%c",
					   line.data[i]);
		}
		/* Escapes do not make a short value distinct. */
		bool alike = (escaped.size < DISTINCT_SIZE_MIN) == (line.size < DISTINCT_SIZE_MIN);
		if (escaped.size > line.size && alike)
			add_line(v, name, slice_of_buf(&escaped));
	}
}

static void add_whole(struct values *v, struct slice name, struct slice text)
{
	for (size_t at = 0, end; at < text.size; at = end + 1) {
		for (end = at; end < text.size && text.data[end] != '\n' && text.data[end] != '\r';)
			end++;
		struct slice line = slice_trim(slice_part(text, at, end));
		if (slice_starts(line, "-----") || is_made_of(line, "{}[],"))
			continue;
		/* A short line of a longer value is known by the lines around it. */
		size_t from = line.data - text.data;
		if (line.size < DISTINCT_SIZE_MIN && line.size < text.size && text.size <= TEXT_MAX)
			add(v, name, text, from, from + line.size);
		add_line(v, name, line);
		add_escaped(v, name, line);
		/* A value saved as Latin-1 looks like this in a text that was made valid UTF-8. */
		AUTO(buf) struct buf valid = { 0 };
		text_add_valid(&valid, line.data, line.size);
		if (line.size >= DISTINCT_SIZE_MIN)
			add_line(v, name, slice_of_buf(&valid));
	}
}

static void add_percent_decoded(struct values *v, struct slice name, struct slice text)
{
	AUTO(buf) struct buf plain = { 0 };
	for (size_t i = 0; i < text.size; i++) {
		struct base16_decode_ctx hex;
		uint8_t byte = text.data[i];
		base16_decode_init(&hex);
		if (byte == '%' && i + 2 < text.size &&
		    base16_decode_single(&hex, &byte, text.data[i + 1]) == 0 &&
		    base16_decode_single(&hex, &byte, text.data[i + 2]) == 1)
			i += 2;
		buf_add_char(&plain, (char)byte);
	}
	add_whole(v, name, text);
	add_whole(v, name, slice_of_buf(&plain));
}

/* People paste a generated password into a URL as it is, even if it has a slash. */
static struct span lenient_url_password(struct slice text, size_t at)
{
	struct span part = form_url_password(text, at);
	size_t colon = part.start, sign = slice_find(text, at, slice_of("@"));
	while (colon < text.size && value_name_allows(text.data[colon]))
		colon++;
	if (part.start < part.end || sign == SIZE_MAX || sign <= colon || text.data[colon] != ':')
		return part;
	size_t port_end = colon + 1;
	while (isdigit((unsigned char)text.data[port_end]))
		port_end++;
	bool has_port = port_end > colon + 1 && strchr("/?,", text.data[port_end]);
	if (!has_port && !memchr(text.data + colon, '\n', sign - colon))
		part = (struct span){ .start = colon + 1, .end = sign };
	return part;
}

/* The rest of a URL is of use to a model. A short password is known by what stands before it. */
static bool add_url_passwords(struct values *v, struct slice name, struct slice text)
{
	bool found = false;
	for (size_t at = 0; (at = slice_find(text, at, slice_of("://"))) != SIZE_MAX; at++) {
		struct span part = lenient_url_password(text, at);
		struct slice password = slice_part(text, part.start, part.end);
		size_t start = at;
		if (!password.size ||
		    (text.data[part.start - 1] != ':' && !form_is_random(password)))
			continue;
		while (start && at - start < WORD_MAX &&
		       (value_name_allows(text.data[start - 1]) ||
			strchr("+:", text.data[start - 1])))
			start--;
		add(v, name, slice_part(text, start, part.end + 1), part.start - start,
		    part.end - start);
		add_percent_decoded(v, name, password);
		found = true;
	}
	return found;
}

/* What a name says of its value. */
enum meaning {
	MEANS_PLAIN,   /* DB_HOST */
	MEANS_ABOUT,   /* SECRET_ID */
	MEANS_UNKNOWN, /* STRIPE */
	MEANS_NEARBY,  /* AUTH_FLOW */
	MEANS_RELATED, /* SECRET_KEY_BASE */
	MEANS_SECRET,  /* DB_PASSWORD */
};

static enum meaning meaning_of(struct slice name)
{
	name = short_name(name);
	AUTO(mem) char *plain = xstrndup(name.data, name.size), *spelled = variable_words(plain);
	char *words = spelled + 1, *end = strchr(words, 0);
	char *last;
	do {
		while (end > words && end[-1] == '_')
			*--end = 0;
		last = strrchr(words, '_') ? strrchr(words, '_') + 1 : words;
		end = last;
	} while (last > words && among(qualifiers, last));
	bool related = credential_variable(str_after(words, "AWS_") ?: words);
	if (strstr(words, "WEBHOOK_UR"))
		return MEANS_RELATED;
	if (among(plain_endings, last) || among_patterns(plain_keys, words))
		return related ? MEANS_ABOUT : MEANS_PLAIN;
	if (among(secret_words, last) || (related && credential_variable(last)))
		return MEANS_SECRET;
	if (!related)
		return MEANS_UNKNOWN;
	return among_patterns("*PASS* *SECRET* *TOKEN* *KEY* *CRED*", words) ? MEANS_RELATED
									     : MEANS_NEARBY;
}

/* Some services take their key as a part of the path, or under a name such as `sig`. */
static bool is_key_in_url(struct slice part)
{
	return part.size >= URL_KEY_MIN && form_is_random(part);
}

/* A connection string or a query names its own parts: `Server=db;Password=...`, `?token=...`. */
static bool add_named_parts(struct values *v, struct slice name, struct slice text)
{
	bool found = false;
	for (size_t at = 0, end; at < text.size; at = end + 1) {
		for (end = at; end < text.size && !strchr("?&; \n", text.data[end]);)
			end++;
		struct slice pair = slice_part(text, at, end);
		size_t equals = slice_find(pair, 0, slice_of("="));
		if (pair.size == text.size || equals == SIZE_MAX)
			continue;
		enum meaning m = meaning_of(slice_part(pair, 0, equals));
		if (m != MEANS_SECRET && (m == MEANS_PLAIN || !at || text.data[at - 1] == ' ' ||
					  !is_key_in_url(slice_part(pair, equals + 1, pair.size))))
			continue;
		if (pair.size <= TEXT_MAX)
			add(v, name, pair, equals + 1, pair.size);
		add_percent_decoded(v, name, slice_part(pair, equals + 1, pair.size));
		found = true;
	}
	return found;
}

bool values_add_forms(struct values *v, struct slice name, struct slice text)
{
	AUTO(spans) struct spans found = { 0 };
	forms_find(text, &found);
	for (const struct span *s = found.items; s < found.items + found.count; s++)
		add_line(v, name, slice_part(text, s->start, s->end));
	return found.count;
}

static bool is_path(struct slice text)
{
	/* One key in 64 that is written in base64 starts with a slash too. */
	bool rooted = slice_starts(text, "/") &&
		      (memchr(text.data, '.', text.size) ||
		       (memchr(text.data + 1, '/', text.size - 1) && !form_is_random(text)));
	return rooted || slice_starts(text, "./") || slice_starts(text, "../") ||
	       slice_starts(text, "~/") || slice_starts(text, "$HOME/") ||
	       slice_starts(text, "$PWD/");
}

static bool is_secret(enum meaning m, struct slice text, enum suspicion s)
{
	if (s == SUSPECT_CERTAIN)
		return true;
	if (m == MEANS_PLAIN || is_path(text))
		return false;
	if (m == MEANS_SECRET)
		return true;
	bool label = memchr(text.data, ' ', text.size) ||
		     (text.size < LABEL_MAX && is_made_of(text, "abcdefghijklmnopqrstuvwxyz-_./"));
	bool setting = label || (text.size < LABEL_MAX && is_made_of(text, "0123456789"));
	bool likely = m == MEANS_RELATED || (m == MEANS_NEARBY && !setting) ||
		      (m == MEANS_UNKNOWN && s == SUSPECT_PLACE && !label);
	return likely ? text.size >= DISTINCT_SIZE_MIN : form_is_random(text);
}

void values_consider(struct values *v, struct slice name, struct slice text, enum suspicion s)
{
	text = slice_trim(text);
	if (slice_starts(text, "Bearer ") || slice_starts(text, "Basic "))
		text = slice_part(text, slice_find(text, 0, slice_of(" ")) + 1, text.size);
	/* In ${TOKEN:-value}, the value is what a shell uses unless it is given another. */
	size_t fallback = slice_find(text, 0, slice_of(":-"));
	if (slice_starts(text, "${") && slice_ends(text, "}") && fallback != SIZE_MAX)
		text = slice_part(text, fallback + 2, text.size - 1);
	if (is_placeholder(text))
		return;
	enum meaning m = meaning_of(name);
	bool has_forms = values_add_forms(v, name, text),
	     has_parts = add_url_passwords(v, name, text);
	has_parts |= add_named_parts(v, name, text);
	if (slice_find(text, 0, slice_of("://")) != SIZE_MAX) {
		/* Whoever knows the last part of a webhook's address may use it. */
		const char *last = (const char *)memrchr(text.data, '/', text.size) + 1;
		struct slice tail = slice_part(text, last - text.data, text.size);
		bool is_key = m >= MEANS_NEARBY
				      ? form_is_random(tail) || tail.size >= 2 * DISTINCT_SIZE_MIN
				      : last[-2] != '/' && is_key_in_url(tail) &&
						!memchr(tail.data, '.', tail.size);
		if (!has_parts && !has_forms && is_key)
			add_whole(v, name, tail);
	} else if (has_parts ? m == MEANS_SECRET : is_secret(m, text, s)) {
		/* Of armor, and of a document around it, only the key is secret. */
		if (!has_forms || slice_find(text, 0, slice_of("-----")) == SIZE_MAX)
			add_whole(v, name, text);
	}
}

void values_merge(struct values *v, const struct values *more)
{
	for (const struct value *m = more->items; m < more->items + more->count; m++)
		add(v, slice_of(m->name), slice_of(m->text), m->from, m->to);
}

void values_copy(const struct values *from, struct values *to)
{
	for (const struct value *v = from->items; v < from->items + from->count; v++) {
		struct value *copy = PUSH(to->items, to->count);
		*copy = *v;
		copy->name = xstrdup(v->name);
		copy->text = xstrdup(v->text);
	}
	to->changes = from->changes;
}

void drop_values(struct values *v)
{
	for (size_t i = 0; i < v->count; i++)
		drop_value(&v->items[i]);
	free(v->items);
	*v = (struct values){ 0 };
}
