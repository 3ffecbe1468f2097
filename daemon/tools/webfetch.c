/* The `webfetch` tool.
 *
 * A proxy that is given a name looks it up where the address cannot be checked. So each request
 * starts out direct. With a proxy, it only notes the host's public addresses and connects to none;
 * the proxy is then asked for a tunnel to one of those. */
#include "common/address.h"
#include "common/image.h"
#include "common/mem.h"
#include "common/net/transfer.h"
#include "common/net/url.h"
#include "daemon/call/standing_answers.h"
#include "daemon/call/tool.h"
#include "daemon/format/html.h"
#include "daemon/permission/rules.h"

#include <unistr.h>

enum { SIZE_MAX_BYTES = 5 << 20, URL_MAX = 8 << 10, REDIRECTS_MAX = 10, TIMEOUT_MS = 30000 };

struct fetch {
	char *url, *host; /* of the present hop */
	unsigned redirects;
	bool has_proxy, resolved, tunnelling;
	struct strv untried; /* public addresses for the proxy, one of each family */
	struct transfer *transfer;
	int status;
	char *type;
	struct buf body;
};

/* The host gets one spelling, and libcurl is handed the URL as it read it itself. */
static bool aim(struct fetch *f, const char *given, struct err *e)
{
	AUTO(url) CURLU *url = curl_url();
	CURLUcode problem = strlen(given) > URL_MAX
				    ? CURLUE_MALFORMED_INPUT
				    : curl_url_set(url, CURLUPART_URL, given, CURLU_DISALLOW_USER);
	AUTO(mem) char *scheme = problem ? NULL : url_part(url, CURLUPART_SCHEME);
	if (!str_eq(scheme, "http") && !str_eq(scheme, "https"))
		return fail(e, ERR_INVALID, 0,
			    "webfetch takes an http or https URL of up to %d bytes%s%s", URL_MAX,
			    problem ? ": " : "", problem ? curl_url_strerror(problem) : "");
	AUTO(mem) char *host = url_part(url, CURLUPART_HOST);
	struct buf plain = { 0 };
	for (const char *at = host; *at; at++)
		if (*at != '[' && *at != ']' && (*at != '.' || at[1]))
			buf_add_char(&plain, (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at));
	free(TAKE(f->host, buf_take(&plain)));
	free(TAKE(f->url, url_part(url, CURLUPART_URL)));
	return !f->host[strspn(f->host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")] ||
	       fail(e, ERR_INVALID, 0,
		    "webfetch: write the host in ASCII, an international one as xn--");
}

static bool webfetch_plan(struct call *c, struct err *e)
{
	struct fetch *f = c->state = NEW(struct fetch);
	if (!aim(f, json_str(c->input, "url"), e))
		return false;
	c->title = xstrdup(f->url);
	return call_judge(c, f->host, true);
}

static bool names(const struct rule_entry *entry, void *name)
{
	return rule_matches(entry, name, strlen(name));
}

/* A rule that asks counts only where the user was asked about this very name. */
static bool has_own_rule(const struct gate *g, const char *name, const char *host)
{
	for (; g; g = g->parent) {
		const struct rule_entry *r =
			ruleset_find(g->rules, "webfetch", names, (void *)name, SKETCH_ANY);
		if (r->catch_all || r->origin != ORIGIN_TRUSTED ||
		    r->rule.action > (str_eq(name, host) ? ACTION_ASK : ACTION_ALLOW))
			return false;
	}
	return true;
}

static bool leave_to_proxy(struct fetch *f, const char *address, struct err *e)
{
	bool known = false;
	STRV_EACH (other, &f->untried)
		known |= !strchr(other, ':') == !strchr(address, ':');
	if (!known)
		strv_add(&f->untried, address);
	return fail(e, ERR_IO, 0, "%s is reached through the proxy", address);
}

static bool fetch_admit(void *data, const struct sockaddr *to, struct err *e)
{
	const struct call *c = data;
	const struct gate *g = &c->authority->gate;
	struct fetch *f = c->state;
	const char *host = f->host;
	struct address address;
	if (f->tunnelling) /* this is the user's proxy, or under NO_PROXY the checked address */
		return true;
	f->resolved = true;
	bool readable = address_read(to, &address);
	if (address.is_public)
		return !f->has_proxy || leave_to_proxy(f, address.text, e);
	/* libcurl never looks `localhost` up, so a rule for it cannot be led elsewhere. */
	if (readable && (has_own_rule(g, address.text, host) ||
			 (str_eq(host, "localhost") && has_own_rule(g, host, host))))
		return true;
	return fail(
		e, ERR_DENIED, 0,
		"tool webfetch was refused: %s is at the local or private address %s, which needs "
		"a rule of its own in a trusted layer: \"webfetch\": {\"%s\": \"allow\"}",
		host, address.text, address.text);
}

static void fetch_on_headers(void *data, int status)
{
	struct fetch *f = ((struct call *)data)->state;
	f->status = status;
	free(TAKE(f->type, xstrdup(transfer_header(f->transfer, "Content-Type") ?: "")));
}

static void fetch_on_data(void *data, const char *bytes, size_t size)
{
	buf_add(&((struct fetch *)((struct call *)data)->state)->body, bytes, size);
}

static bool is_html(const struct fetch *f)
{
	return strcasestr(f->type, "html");
}

static bool present(struct call *c, struct err *e)
{
	struct fetch *f = c->state;
	json_object *image = image_part(f->body.data, f->body.size);
	const char *named = strcasestr(f->type, "charset=");
	named = named ? named + strlen("charset=") : "";
	named += *named == '"';
	AUTO(mem) char *charset = xstrndup(named, strcspn(named, "\"; "));
	bool utf8 = !u8_check((const uint8_t *)buf_str(&f->body), f->body.size);
	if (image) {
		json_push(c->images = json_object_new_array(), image);
		buf_printf(&c->output, "An image of %zu bytes.", f->body.size);
	} else if (is_html(f)) {
		html_to_text(buf_str(&f->body), f->body.size,
			     *charset ? charset
			     : utf8   ? "UTF-8"
				      : NULL,
			     &c->output);
	} else if (memchr(buf_str(&f->body), 0, f->body.size)) {
		return fail(e, ERR_UNSUPPORTED, 0, "%s is neither text nor an image", f->url);
	} else {
		c->output = TAKE(f->body, (struct buf){ 0 });
	}
	return f->status < 400 || fail(e, ERR_PROVIDER, 0, "the server answered %d", f->status);
}

static void send_request(struct call *c, const char *address);

/* Another host is entered only if it would be without an ask. */
static bool follow(struct call *c, const char *location, struct err *e)
{
	struct fetch *f = c->state;
	AUTO(mem) char *from = xstrdup(f->host);
	AUTO(verdict) struct verdict v = { 0 };
	if (++f->redirects > REDIRECTS_MAX)
		return fail(e, ERR_PROVIDER, 0, "more than %d redirects", REDIRECTS_MAX);
	if (!aim(f, location, e))
		return fail_in(e, "cannot follow the redirect");
	bool leaves = !str_eq(from, f->host);
	if (leaves)
		gate_judge(&c->authority->gate, "webfetch", f->host, f->host, true, &v);
	if (leaves && verdict_denies(&v))
		return fail(e, ERR_DENIED, 0, "the redirect to %s was refused: %s", f->host,
			    v.reason);
	for (size_t i = 0; i < v.ask_count; i++)
		if (!grants_cover(c->asker->root.text, &v.asks[i]))
			return fail(
				e, ERR_DENIED, 0,
				"it redirects to another host, which needs its own approval. To go "
				"on, fetch %s",
				f->url);
	buf_cut(&f->body, 0);
	send_request(c, NULL);
	return true;
}

/* For a request that got no answer. */
static void try_proxy(struct call *c, struct err *e)
{
	struct fetch *f = c->state;
	if (f->untried.count) {
		AUTO(mem) char *address = xstrdup(f->untried.items[0]);
		strv_remove(&f->untried, 0);
		send_request(c, address);
		return;
	}
	if (f->tunnelling)
		err_add_context(
			e,
			"reaching %s by its address, through a tunnel of the proxy unless NO_PROXY names it",
			f->host);
	else if (!f->resolved)
		err_add_context(e, "webfetch checks a host's address before it uses the proxy, so "
				   "the name must resolve on this machine");
	call_fail(c, e);
}

static void fetch_on_done(void *data, const struct err *failure)
{
	struct call *c = data;
	struct fetch *f = c->state;
	struct err e = failure ? *failure : (struct err){ 0 };
	AUTO(mem) char *location = failure ? NULL : xstrdup(transfer_redirect(f->transfer));
	transfer_close(TAKE(f->transfer, NULL));
	free(TAKE(c->details.url, xstrdup(f->url)));
	if (failure && f->has_proxy && !f->status)
		try_proxy(c, &e);
	else if (failure || (location ? !follow(c, location, &e) : is_html(f) && !html_prepare(&e)))
		call_fail(c, &e);
	else if (!location)
		call_work(c, present, NULL);
}

/* Without an address it starts a hop, and looks the host up. */
static void send_request(struct call *c, const char *address)
{
	static const struct transfer_ops ops = { .admit = fetch_admit,
						 .on_headers = fetch_on_headers,
						 .on_data = fetch_on_data,
						 .on_done = fetch_on_done };
	struct fetch *f = c->state;
	const struct strv *env = &c->authority->invocation->env;
	if (!address)
		drop_strv(&f->untried);
	f->has_proxy = transfer_proxy(env, f->url);
	f->resolved = f->tunnelling = address;
	f->status = 0;
	struct transfer_request request = { .url = f->url,
					    .env = env,
					    .address = address,
					    .direct = !address,
					    .timeout_ms = TIMEOUT_MS,
					    .size_max = SIZE_MAX_BYTES,
					    .compressed = true };
	f->transfer = transfer_start(&request, &ops, c);
}

static void webfetch_run(struct call *c)
{
	send_request(c, NULL);
}

static void webfetch_cancel(struct call *c)
{
	if (((struct fetch *)c->state)->transfer)
		call_fail_interrupted(c);
}

static void webfetch_release(void *state)
{
	AUTO(mem) struct fetch *f = state;
	transfer_close(f->transfer);
	free(f->url);
	free(f->host);
	free(f->type);
	drop_strv(&f->untried);
	drop_buf(&f->body);
}

const struct tool tool_webfetch = {
	.name = "webfetch",
	.permission = "webfetch",
	.description = "Fetch an http or https URL. HTML comes back as text. The user is asked for "
		       "each new host.",
	.params = (const struct param[]){ { .name = "url", .required = true }, { 0 } },
	.reads_only = true,
	.plan = webfetch_plan,
	.run = webfetch_run,
	.cancel = webfetch_cancel,
	.release = webfetch_release,
};
