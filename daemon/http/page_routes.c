/* Routes for the page in page/, whose files are built into the daemon. */
#include "daemon/http/routes.h"

#define SCRIPT "text/javascript; charset=utf-8"

/* Nothing but our own files, no framing, and no way for a script to turn a string into markup. */
#define HEADERS                                                                                    \
	"Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "       \
	"connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "                 \
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"     \
	"Referrer-Policy: same-origin\r\n"

extern const char embedded_api_js[], embedded_app_js[], embedded_asks_js[], embedded_audit_js[],
	embedded_dom_js[], embedded_index_html[], embedded_style_css[], embedded_transcript_js[];

static const struct {
	const char *name, *type, *text;
} files[] = {
	{ NULL, "text/html; charset=utf-8", embedded_index_html },
	{ "style.css", "text/css; charset=utf-8", embedded_style_css },
	{ "api.js", SCRIPT, embedded_api_js },
	{ "app.js", SCRIPT, embedded_app_js },
	{ "asks.js", SCRIPT, embedded_asks_js },
	{ "audit.js", SCRIPT, embedded_audit_js },
	{ "dom.js", SCRIPT, embedded_dom_js },
	{ "transcript.js", SCRIPT, embedded_transcript_js },
};

bool route_page(struct request *r, struct err *e)
{
	for (size_t i = 0; i < COUNT(files); i++)
		if (str_eq(files[i].name, r->ids[0]))
			return request_reply_file(r, files[i].type, HEADERS, files[i].text,
						  strlen(files[i].text));
	return fail(e, ERR_NOT_FOUND, 0, "the page has no such file");
}

bool route_roots(struct request *r, UNUSED struct err *e)
{
	const struct strv anywhere = { (char *[]){ "/", NULL }, 1 };
	return request_reply(r, json_from_strv(request_roots(r) ?: &anywhere));
}
