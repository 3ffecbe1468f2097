/* Telling a setting from a credential, by its name and by its value. */
#include "daemon/sandbox/settings/filter.h"

#include "common/mem.h"
#include "daemon/mask/variables.h"

#include <ctype.h>
#include <fnmatch.h>

#define WORD_ENDS " \t\n\"<>"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* These add to what credential_variable knows, and are spelled as it spells words. A user's name
 * goes with the password: many tools fail on half a pair, and some registries take a token there.
 */
static const char *const secret_words[] = {
	"_USER_",    "_USERNAME_", "_LOGIN_", "_OTP_",	    "_AUTHS_",
	"_HEADERS_", "_PW_",	   "_PSW_",   "_API_KEYS_", "_CLIENT_CERTIFICATES_"
};
static const char *const settings[] = { "_AUTH_TYPE_",
					"_DETACH_KEYS_",
					"_USER_AGENT_",
					"_CREDS_STORE_",
					"_CREDENTIAL_PROVIDER_",
					"_GLOBAL_CREDENTIAL_PROVIDERS_",
					"_CREDENTIAL_ALIAS_",
					"_SSL_KEY_",
					"_USER_HOME_" };

bool filter_is_secret_name(const char *name)
{
	AUTO(mem) char *words = variable_words(name);
	for (size_t i = 0; i < COUNT(settings); i++)
		if (str_ends(words, settings[i]))
			return false;
	for (size_t i = 0; i < COUNT(secret_words); i++)
		if (str_ends(words, secret_words[i]))
			return true;
	return credential_name(words) || str_eq(words, "_PWD_");
}

/* ${NAME}, ${env.NAME} or %NAME%, with nothing else. */
static bool is_reference(const struct filter *f, const char *value)
{
	static const char *const forms[][2] = { { "${env.", "}" }, { "${", "}" },   { "${", "?}" },
						{ "${", "-}" },	   { "${", ":-}" }, { "%", "%" } };
	for (size_t i = 0; i < COUNT(forms); i++) {
		const char *start = str_after(value, forms[i][0]);
		size_t size = start ? strspn(start, NAME_LETTERS) : 0;
		if (!size || !str_eq(start + size, forms[i][1]))
			continue;
		AUTO(mem) char *name = xstrndup(start, size);
		if (!f->passed)
			return true;
		STRV_EACH (pattern, f->passed)
			if (fnmatch(pattern, name, 0) == 0)
				return true;
	}
	return false;
}

/* The `@` that ends the user and password at `start`, if there is one. A password may hold a bare
 * `/`, which shows in a colon that no port follows. */
static const char *find_user_end(const char *start, size_t size)
{
	size_t host = strcspn(start, "/" WORD_ENDS);
	const char *colon = *start == '[' ? NULL : memchr(start, ':', host);
	bool runs_on = colon && (colon + 1 + strspn(colon + 1, "0123456789") < start + host ||
				 memchr(start, '@', host));
	const char *end = memrchr(start, '@', host);
	for (const char *at = start + host; runs_on && at < start + size; at++)
		if (*at == '@' && at[-1] != '/')
			end = at;
	/* With no other, one after a slash starts an npm scope. */
	return end ?: runs_on ? memrchr(start, '@', size) : NULL;
}

/* Appends a word less the user, password and query of the URL in it. */
static void add_address(struct buf *out, const char *word)
{
	const char *scheme_end = strstr(word, "://");
	const char *start = scheme_end ? scheme_end + strlen("://") : word;
	const char *next = strstr(start, "://");
	size_t size = next ? (size_t)(next - start) : strlen(start);
	const char *user_end = find_user_end(start, size);
	bool password = user_end && memchr(start, ':', user_end - start);
	bool account = !scheme_end || (scheme_end - word >= 3 && str_after(scheme_end - 3, "ssh"));
	const char *host = user_end && (password || !account) ? user_end + 1 : start;
	buf_add(out, word, start - word);
	size_t kept = scheme_end ? strcspn(host, "?") : strlen(host);
	if (next && host + kept > next) {
		buf_add(out, host, next - host);
		add_address(out, next);
		return;
	}
	buf_add(out, host, kept);
	if (host[kept] && str_ends(host, "'"))
		buf_add_char(out, '\'');
}

/* Such as -Dhttp.proxyPassword=x among a program's options, or a token of a well-known form. */
static bool holds_secret(const char *word)
{
	AUTO(mem) char *parts = xstrdup(word);
	for (char *rest = parts, *part; (part = strsep(&rest, "/:;,&'"));) {
		char *value = strchr(part, '=');
		if (credential_is_token(value ? value + 1 : part))
			return true;
		if (!value)
			continue;
		*value = 0;
		if (credential_name(part) ||
		    (!str_after(part, "-Duser") && filter_is_secret_name(part)))
			return true;
	}
	return false;
}

static bool add_words(struct filter *f, const char *value, struct buf *out)
{
	enum { WORD_BYTES_MAX = 4096 };
	if (strstr(value, "PRIVATE KEY") || strcasestr(value, "bearer ") ||
	    strcasestr(value, "authorization:"))
		return false;
	for (const char *at = value; *at;) {
		size_t gap = strspn(at, WORD_ENDS), size = strcspn(at + gap, WORD_ENDS);
		AUTO(mem) char *word = xstrndup(at + gap, size);
		AUTO(buf) struct buf shown = { 0 };
		if (size > WORD_BYTES_MAX && strchr(word, ':'))
			return false;
		add_address(&shown, word);
		f->withheld |= shown.size != size;
		buf_add(out, at, gap);
		/* One option among several can go by itself. */
		bool secret = holds_secret(buf_str(&shown));
		if (secret && (!str_after(word, "-D") || strpbrk(value, "\"'")))
			return false;
		f->withheld |= secret;
		buf_add(out, buf_str(&shown), secret ? 0 : shown.size);
		at += gap + size;
	}
	return true;
}

bool filter_value(struct filter *f, bool secret_name, const char *value, struct buf *out)
{
	bool harmless = strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0 ||
			is_reference(f, value);
	bool kept = (harmless || !secret_name) && add_words(f, value, out);
	f->withheld |= !kept;
	return kept;
}

/* A credential is often only commented out. */
void filter_skip(struct filter *f, const char *text, size_t size)
{
	AUTO(mem) char *skipped = xstrndup(text, size);
	AUTO(buf) struct buf ignored = { 0 };
	for (const char *line = skipped; *line;
	     line += strcspn(line, "\n"), line += *line == '\n') {
		AUTO(mem) char *start = xstrndup(line, strcspn(line, "\n"));
		f->withheld |= credential_name(start) || filter_is_secret_name(start);
	}
	filter_value(f, false, skipped, &ignored);
}
