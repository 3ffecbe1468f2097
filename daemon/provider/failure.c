/* What a provider's error means, and what to do about it. */
#include "daemon/provider/failure.h"

#include "common/id.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/provider/encoder.h"

#include <curl/curl.h>
#include <math.h>
#include <sys/param.h>

enum { SHOWN_MAX = 1000, SEARCHED_MAX = 2000, WAIT_MAX_MS = INT32_MAX };

enum meaning { REFUSED, OVERFLOW, SPENT, THROTTLED };

/* Servers agree on no codes, so their words decide. The first row that matches wins. */
static const struct sign {
	const char *words;
	enum meaning meaning;
	unsigned quirk;
} signs[] = {
	{ "please retry in", THROTTLED, 0 }, /* a quota by the minute */
	{ "insufficient_quota", SPENT, 0 },
	{ "quota_exceeded", SPENT, 0 },
	{ "billing_hard_limit", SPENT, 0 },
	{ "billing_error", SPENT, 0 },
	{ "credit_balance_exhausted", SPENT, 0 },
	{ "spend_limit_", SPENT, 0 },
	{ "usage_limit_", SPENT, 0 },
	{ "exceeded your current quota", SPENT, 0 },
	{ "credit balance is too low", SPENT, 0 },
	{ "insufficient credits", SPENT, 0 },
	{ "insufficient balance", SPENT, 0 },

	{ "context_length_exceeded", OVERFLOW, 0 },
	{ "exceed_context_size", OVERFLOW, 0 },
	{ "context_window_exceeded", OVERFLOW, 0 },
	{ "request_too_large", OVERFLOW, 0 },
	{ "prompt is too long", OVERFLOW, 0 },
	{ "prompt too long", OVERFLOW, 0 },
	{ "input is too long", OVERFLOW, 0 },
	{ "context length", OVERFLOW, 0 },
	{ "context window", OVERFLOW, 0 },
	{ "context size", OVERFLOW, 0 },
	{ "context limit", OVERFLOW, 0 },
	{ "maximum prompt length", OVERFLOW, 0 },
	{ "maximum model length", OVERFLOW, 0 },
	{ "exceeds the maximum number of tokens", OVERFLOW, 0 },
	{ "maximum allowed input length", OVERFLOW, 0 },
	{ "range of input length", OVERFLOW, 0 },
	{ "exceeded model token limit", OVERFLOW, 0 },
	{ "prompt exceeds max length", OVERFLOW, 0 },
	{ "prompt token count of", OVERFLOW, 0 },
	{ "reduce the length of the messages", OVERFLOW, 0 },

	{ "invalid_encrypted_content", REFUSED, QUIRK_STALE_SEALS },
	{ "`signature` in `thinking`", REFUSED, QUIRK_STALE_SEALS },
	{ "`redacted_thinking`", REFUSED, QUIRK_STALE_SEALS },
	{ "generate reasoning summaries", REFUSED, QUIRK_NO_SUMMARY },
	{ "set reasoning_effort to 'none'", REFUSED, QUIRK_NO_REASONING },
	{ "encrypted content is not supported", REFUSED, QUIRK_NO_SEALING },
	{ "tool call id", REFUSED, QUIRK_SHORT_IDS },
	{ "tool_call_id", REFUSED, QUIRK_SHORT_IDS },
	{ "roles must alternate", REFUSED, QUIRK_ALTERNATE_ROLES },
	{ "role 'user' after role 'tool'", REFUSED, QUIRK_ALTERNATE_ROLES },
	{ "stream_options", REFUSED, QUIRK_NO_EXTRAS },
	{ "prompt_cache_key", REFUSED, QUIRK_NO_EXTRAS },
	{ "max_completion_tokens", REFUSED, QUIRK_OTHER_TOKEN_LIMIT },
	{ "image dimensions exceed", REFUSED, QUIRK_NO_IMAGES },
	{ "could not process image", REFUSED, QUIRK_NO_IMAGES },
	{ "valid image", REFUSED, QUIRK_NO_IMAGES },
	{ "unsupported image", REFUSED, QUIRK_NO_IMAGES },
	{ "image input", REFUSED, QUIRK_NO_IMAGES },
	{ "image_url", REFUSED, QUIRK_NO_IMAGES },
	{ "not a multimodal model", REFUSED, QUIRK_NO_IMAGES },
	{ "invalid_image", REFUSED, QUIRK_NO_IMAGES },
	{ "image_too_", REFUSED, QUIRK_NO_IMAGES },
	{ "image_parse_error", REFUSED, QUIRK_NO_IMAGES },

	/* These come inside a stream, where no status says that trying again is no use. */
	{ "invalid_prompt", REFUSED, 0 },
	{ "bio_policy", REFUSED, 0 },
	{ "content_policy_violation", REFUSED, 0 },
	{ "data_residency_mismatch", REFUSED, 0 },
};

json_object *failure_in(json_object *root)
{
	json_object *error = json_at(root, "error");
	if (json_object_is_type(error, json_type_object))
		return json_object_object_length(error) ? error : NULL;
	return json_object_get_string_len(error) ? error : NULL;
}

static const struct sign *find_sign(const char *text, int status)
{
	/* An error may go on to quote the request, which can hold any words. */
	AUTO(mem) char *start = xstrndup(text, strnlen(text, SEARCHED_MAX));
	for (const struct sign *s = signs; s < signs + COUNT(signs); s++) {
		/* Throttling speaks of tokens and limits too, and is no reason to compact. */
		bool applies = status != 429 || s->meaning == SPENT || s->meaning == THROTTLED;
		if (applies && strcasestr(start, s->words))
			return s;
	}
	return NULL;
}

/* One line, from the members of `error` that are meant for people, or else from its whole text. */
static void describe(const struct model *m, json_object *error, const char *text, struct buf *out)
{
	AUTO(buf) struct buf safe = { 0 };
	const char *code = json_str(error, "code") ?: json_str(error, "type");
	const char *upstream = json_str(json_at(error, "metadata"), "raw");
	model_redact(m, upstream ?: json_str(error, "message") ?: json_str(error, "detail") ?: text, &safe);
	if (code && !strstr(buf_str(&safe), code)) {
		buf_add_str(&safe, " (");
		model_redact(m, code, &safe);
		buf_add_char(&safe, ')');
	}
	buf_cut(&safe, text_whole(buf_str(&safe), MIN(safe.size, SHOWN_MAX)));
	for (size_t i = 0; i < safe.size; i++)
		if (strchr("\r\n\t", safe.data[i]))
			safe.data[i] = ' ';
	text_add_visible(out, safe.data, safe.size, "");
}

static const char *remedy(int status)
{
	if (status / 100 == 3)
		return "; redirects are not followed, so set baseURL to the final address";
	if (status == 401)
		return "; check the API key";
	return status == 404 ? "; check the model's name, baseURL and surface" : "";
}

void failure_read(struct failure *f, const struct model *m, int status, const char *body)
{
	AUTO(json) json_object *root = NULL;
	AUTO(buf) struct buf said = { 0 };
	struct err ignored;
	json_parse(body, strlen(body), &root, &ignored);
	json_object *first = json_count(root) ? json_object_array_get_idx(root, 0) : root;
	json_object *error = failure_in(first) ?: first;
	/* JSON is written anew, so that no escape hides a credential or a sign. */
	const char *text = json_object_is_type(error, json_type_string)
				   ? json_object_get_string(error)
			   : error ? json_text(error, NULL)
				   : body;
	const struct sign *sign = find_sign(text, status);
	describe(m, error, text, &said);
	enum err_kind kind =
		(sign ? sign->meaning == OVERFLOW : status == 413) ? ERR_OVERFLOW : ERR_PROVIDER;
	if (status == 200)
		err_set(&f->err, kind, 0, "%s reported an error: %s", m->name, buf_str(&said));
	else
		err_set(&f->err, kind, 0, "%s answered %d%s%s%s", m->name, status,
			said.size ? ": " : "", buf_str(&said), remedy(status));
	f->quirk = sign ? sign->quirk : 0;
	f->passing = (!sign || sign->meaning == THROTTLED) &&
		     (status == 200 || status == 408 || status == 409 || status == 429 ||
		      (status >= 500 && status != 501));
}

static int64_t read_wait(const char *text, double unit_ms)
{
	char *end;
	double wait_ms = strtod(text, &end) * unit_ms;
	if (end == text || *end || isnan(wait_ms) || wait_ms < 0)
		return -1;
	return (int64_t)MIN(wait_ms, WAIT_MAX_MS);
}

int64_t failure_retry_after(const char *milliseconds, const char *seconds_or_date)
{
	int64_t wait_ms = milliseconds ? read_wait(milliseconds, 1) : -1;
	if (wait_ms < 0 && seconds_or_date)
		wait_ms = read_wait(seconds_or_date, 1000);
	if (wait_ms >= 0 || !seconds_or_date)
		return wait_ms;
	int64_t date = curl_getdate(seconds_or_date, NULL);
	if (date < 0)
		return -1;
	wait_ms = date * 1000 - now_ms();
	return MIN(MAX(wait_ms, 0), WAIT_MAX_MS);
}
