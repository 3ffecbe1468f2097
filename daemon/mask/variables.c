/* Telling which environment variables look like credentials. */
#include "daemon/mask/variables.h"

#include "common/buf.h"
#include "common/mem.h"

#include <ctype.h>
#include <fnmatch.h>

/* Names are matched in capitals, with `_` before, after and for every sign, so that a pattern can
 * name a whole word: TOKENIZERS_PARALLELISM and GIT_AUTHOR_NAME are no secrets. */
static const char *const secret_parts[] = {
	"TOKEN_",
	"SECRET_",
	"SECRETS_",
	"PASSWORD",
	"PASSWD",
	"PASSPHRASE",
	"CREDENTIAL",
	"_KEY_",
	"_KEYS_",
	"APIKEY",
	"ACCESSKEY",
	"PRIVATEKEY",
	"SECRETKEY",
	"_PASS_",
	"_PWD_",
	"_PAT_",
	"_AUTH_",
	"_JWT_",
	"_COOKIE_",
	"_BEARER_",
	"_AUTHORIZATION_",
	"_DSN_",
	"_CREDS_",
	"_SSHPASS_",
	"_WEBHOOK_",
	"_AWS_",
	"_BW_SESSION_",
	"_OP_SESSION_",
	"_CONNECTION_STRING_",
	NULL,
};

/* Git refuses to start if one of a numbered pair is missing. */
static const char *const harmless_names[] = {
	"_PWD_", "_GIT_CONFIG_KEY_*", "_AWS_REGION_", "_AWS_DEFAULT_REGION_", "_SSH_AUTH_SOCK_",
	NULL,
};

/* How well-known tokens start. */
static const char *const secret_starts[] = {
	"sk-",	  "sk_live_", "ghp_",  "gho_", "ghs_",	      "github_pat_",
	"glpat-", "xoxb-",    "xoxp-", "AKIA", "-----BEGIN ", NULL,
};

enum { NAME_MAX_SIZE = 256, TOKEN_MIN_SIZE = 20 };

static bool secret_name(const char *name, size_t size)
{
	char words[NAME_MAX_SIZE + 3] = "_";
	size = size < NAME_MAX_SIZE ? size : NAME_MAX_SIZE;
	for (size_t i = 0; i < size; i++)
		words[i + 1] = isalpha((unsigned char)name[i]) ? toupper(name[i]) : '_';
	words[size + 1] = '_';

	bool secret = false;
	for (const char *const *part = secret_parts; *part && !secret; part++)
		secret = strstr(words, *part);
	for (const char *const *harmless = harmless_names; *harmless && secret; harmless++)
		secret = fnmatch(*harmless, words, 0) != 0;
	return secret;
}

/* A URL, or a list of them, with a password. Over HTTP a lone user name is usually a token. */
static bool secret_url(const char *value)
{
	const char *at = strstr(value, "://");
	if (!at || strcspn(value, " \t\n") < (size_t)(at - value))
		return false;
	for (; at; at = strstr(at + 1, "://")) {
		const char *authority = at + strlen("://");
		const char *user_end = memrchr(authority, '@', strcspn(authority, "/ \t\n"));
		if (user_end &&
		    (memchr(authority, ':', user_end - authority) || str_after(value, "http")))
			return true;
	}
	return strcasestr(value, "password=") || strcasestr(value, "token=");
}

char *variable_words(const char *name)
{
	struct buf words = { 0 };
	buf_add_char(&words, '_');
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (isupper(*at) && at > (const unsigned char *)name && islower(at[-1]))
			buf_add_char(&words, '_');
		buf_add_char(&words, isalpha(*at) ? (char)toupper(*at) : '_');
	}
	buf_add_char(&words, '_');
	return buf_take(&words);
}

bool credential_name(const char *name)
{
	return secret_name(name, strlen(name));
}

bool credential_is_token(const char *value)
{
	for (const char *const *start = secret_starts; *start; start++)
		if (*value == **start && str_after(value, *start) &&
		    strlen(value) >= TOKEN_MIN_SIZE)
			return true;
	return false;
}

bool credential_variable(const char *entry)
{
	size_t name_size = strcspn(entry, "=");
	const char *value = entry + name_size + (entry[name_size] == '=');
	return credential_is_token(value) || secret_name(entry, name_size) || secret_url(value);
}
