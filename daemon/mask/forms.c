/* Secrets that can be told by their form alone. */
#include "daemon/mask/forms.h"

#include "daemon/mask/private_keys.h"

#include <ctype.h>
#include <pthread.h>
#include <sys/param.h>

#define URL_PASSWORD_NAME "url-password"

enum { RANDOM_SIZE_MIN = 12, RANDOM_SCORE_MIN = 6, AUTHORITY_MAX = 1024, TOKEN_MAX = 8 << 10 };

static const struct form {
	const char *start, *name;
	size_t least;	   /* how much follows the start */
	const char *signs; /* what that may hold beside letters and digits */
	bool ambiguous;	   /* ordinary names start so too, so the rest must look random */
} forms[] = {
	{ "ghp_", "github-token", 30, .signs = "" },
	{ "gho_", "github-token", 30, .signs = "" },
	{ "ghu_", "github-token", 30, .signs = "" },
	{ "ghs_", "github-token", 30, .signs = "" },
	{ "ghr_", "github-token", 30, .signs = "" },
	{ "github_pat_", "github-token", 40, .signs = "_" },
	{ "glpat-", "gitlab-token", 20, .signs = "_-" },
	{ "glrt-", "gitlab-token", 20, .signs = "_-" },
	{ "gldt-", "gitlab-token", 20, .signs = "_-" },
	{ "sk-ant-", "anthropic-key", 32, .signs = "_-" },
	{ "sk-proj-", "openai-key", 32, .signs = "_-" },
	{ "sk-", "api-key", 20, "_-", .ambiguous = true },
	{ "gsk_", "groq-key", 40, .signs = "" },
	{ "xai-", "xai-key", 60, .signs = "" },
	{ "hf_", "huggingface-token", 30, .signs = "" },
	{ "sk_live_", "stripe-key", 16, .signs = "" },
	{ "sk_test_", "stripe-key", 16, .signs = "" },
	{ "rk_live_", "stripe-key", 16, .signs = "" },
	{ "whsec_", "webhook-secret", 24, .signs = "+/=" },
	{ "xoxb-", "slack-token", 20, .signs = "-" },
	{ "xoxp-", "slack-token", 20, .signs = "-" },
	{ "xoxa-", "slack-token", 20, .signs = "-" },
	{ "xoxr-", "slack-token", 20, .signs = "-" },
	{ "xoxs-", "slack-token", 20, .signs = "-" },
	{ "xapp-", "slack-token", 20, "-", .ambiguous = true },
	{ "hooks.slack.com/services/", "slack-webhook", 40, "/", .ambiguous = true },
	{ "AKIA", "aws-access-key", 16, .signs = "" },
	{ "ASIA", "aws-access-key", 16, "", .ambiguous = true },
	{ "AIza", "google-api-key", 30, .signs = "_-" },
	{ "GOCSPX-", "google-client-secret", 24, .signs = "_-" },
	{ "ya29.", "google-token", 30, .signs = "_-." },
	{ "npm_", "npm-token", 36, .signs = "" },
	{ "pypi-", "pypi-token", 50, "_-", .ambiguous = true },
	{ "rubygems_", "rubygems-token", 48, .signs = "" },
	{ "dckr_pat_", "docker-token", 24, .signs = "_-" },
	{ "dop_v1_", "digitalocean-token", 64, .signs = "" },
	{ "shpat_", "shopify-token", 32, .signs = "" },
	{ "lin_api_", "linear-key", 32, .signs = "" },
	{ "sbp_", "supabase-token", 40, .signs = "" },
	{ "sntrys_", "sentry-token", 40, .signs = "+/=_" },
	{ "hvs.", "vault-token", 24, "_-", .ambiguous = true },
	{ "SG.", "sendgrid-key", 60, "_-.", .ambiguous = true },
	{ "AGE-SECRET-KEY-1", "age-key", 50, .signs = "" },
	{ "eyJ", "jwt", 40, .signs = "_-." },
};

/* For each byte, the forms that have it first, and those that have it second. */
static uint64_t by_first[256], by_second[256];
_Static_assert(COUNT(forms) <= 64, "each form needs a bit");

static void prepare_index(void)
{
	for (size_t i = 0; i < COUNT(forms); i++) {
		by_first[(uint8_t)forms[i].start[0]] |= UINT64_C(1) << i;
		by_second[(uint8_t)forms[i].start[1]] |= UINT64_C(1) << i;
	}
}

size_t form_randomness(struct slice text)
{
	const unsigned char *at = (const unsigned char *)text.data;
	size_t score = 0;
	for (size_t i = 1; i < text.size; i++) {
		if (isspace(at[i]))
			return 0;
		if (isalnum(at[i - 1]) && isalnum(at[i]) && !isdigit(at[i - 1]) != !isdigit(at[i]))
			score += 2;
		else if (islower(at[i - 1]) && isupper(at[i]))
			score++;
	}
	return score;
}

bool form_is_random(struct slice text)
{
	return text.size >= RANDOM_SIZE_MIN && form_randomness(text) >= RANDOM_SCORE_MIN;
}

/* A token may follow an escape that ends in a letter or digit: `\n`, `%20`, or a color's, which a
 * log may have spelled out. */
static bool starts_word(struct slice text, size_t at)
{
	const char *here = text.data + at;
	if (!at || !isalnum((unsigned char)here[-1]))
		return true;
	return (at >= 2 && (here[-2] == '\\' || here[-2] == '[')) || (at >= 3 && here[-3] == '%') ||
	       (at >= 3 && here[-1] == 'm' && isdigit((unsigned char)here[-2]));
}

static bool is_genuine(const struct form *f, struct slice rest)
{
	size_t crosses = 0;
	for (size_t i = 0; i < rest.size; i++)
		crosses += rest.data[i] == 'x' || rest.data[i] == 'X';
	if (rest.size < f->least || crosses > rest.size * 2 / 3)
		return false;
	/* Any JSON in base64 starts as a JWT does. Only a JWT has more of it after a dot. */
	if (str_eq(f->start, "eyJ"))
		return slice_find(rest, 0, slice_of(".eyJ")) != SIZE_MAX;
	return !f->ambiguous || form_is_random(rest);
}

/* Returns where the search goes on. */
static size_t find_token(struct slice text, size_t at, uint64_t candidates, struct spans *out)
{
	for (; candidates; candidates &= candidates - 1) {
		const struct form *f = &forms[__builtin_ctzll(candidates)];
		if (!slice_starts(slice_part(text, at, text.size), f->start))
			continue;
		size_t start = at + strlen(f->start), end = start;
		while (end < MIN(text.size, at + TOKEN_MAX) && text.data[end] &&
		       (isalnum((unsigned char)text.data[end]) || strchr(f->signs, text.data[end])))
			end++;
		while (end > start && text.data[end - 1] == '.')
			end--;
		if (is_genuine(f, slice_part(text, start, end))) {
			spans_add(out, (struct span){ at, end, .name = f->name });
			return end;
		}
		/* Skipping a long word that is no token keeps the search linear. */
		if (end - at > AUTHORITY_MAX)
			return end;
	}
	return at + 1;
}

struct span form_url_password(struct slice text, size_t at)
{
	size_t start = at + strlen("://"), colon = 0, last_at = 0;
	for (size_t i = start; i < MIN(text.size, start + AUTHORITY_MAX); i++) {
		if (strchr("/ \t\r\n\"'<>", text.data[i]))
			break;
		if (text.data[i] == ':' && !colon)
			colon = i;
		if (text.data[i] == '@')
			last_at = i;
	}
	struct slice scheme = slice_part(text, 0, at);
	if (colon && colon < last_at)
		return (struct span){ colon + 1, last_at, .name = URL_PASSWORD_NAME };
	bool web = slice_ends(scheme, "http") || slice_ends(scheme, "https");
	return (struct span){ start, web && last_at ? last_at : start, .name = URL_PASSWORD_NAME };
}

static void find_url_passwords(struct slice text, struct spans *out)
{
	for (size_t at = 0; (at = slice_find(text, at, slice_of("://"))) != SIZE_MAX; at++) {
		struct span found = form_url_password(text, at);
		struct slice password = slice_part(text, found.start, found.end);
		if (form_is_random(password) && !memchr(password.data, '{', password.size) &&
		    !memchr(password.data, '[', password.size) && *password.data != '$')
			spans_add(out, found);
	}
}

void forms_find(struct slice text, struct spans *out)
{
	static pthread_once_t prepared = PTHREAD_ONCE_INIT;
	pthread_once(&prepared, prepare_index);
	const uint8_t *bytes = (const uint8_t *)text.data;
	for (size_t at = 0; at + 1 < text.size;) {
		uint64_t candidates = by_first[bytes[at]] & by_second[bytes[at + 1]];
		at = candidates && starts_word(text, at) ? find_token(text, at, candidates, out)
							 : at + 1;
	}
	find_url_passwords(text, out);
	private_keys_find(text, out);
}

bool forms_have_name(struct slice name)
{
	for (const struct form *f = forms; f < forms + COUNT(forms); f++)
		if (slice_eq(name, slice_of(f->name)))
			return true;
	return slice_eq(name, slice_of(URL_PASSWORD_NAME)) ||
	       slice_eq(name, slice_of(PRIVATE_KEY_NAME));
}

size_t forms_settled_size(struct slice line)
{
	size_t word = line.size, last = line.size;
	while (word &&
	       (isalnum((unsigned char)line.data[word - 1]) || strchr("_.-", line.data[word - 1])))
		word--;
	struct slice rest = slice_part(line, word, line.size);
	for (const struct form *f = forms; f < forms + COUNT(forms); f++)
		if (slice_starts(rest, f->start))
			return word;
	/* In `https://me:f8Kq` the `@` may be still to come. `http://localhost:3000` has a port. */
	while (last && !strchr("/@ \t", line.data[last - 1]))
		last--;
	const char *colon = memchr(line.data + last, ':', line.size - last);
	if (!colon || !slice_ends(slice_part(line, 0, last), "://"))
		return line.size;
	size_t start = colon + 1 - line.data, end = start;
	while (end < line.size && !isalpha((unsigned char)line.data[end]))
		end++;
	return end < line.size ? start : line.size;
}
