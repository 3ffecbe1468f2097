/* HTML as text, through libxml2's streaming parser. The library brings ICU and the C++ runtime,
 * which would slow every start of the daemon, so it is loaded when a page first needs it. */
#include "daemon/format/html.h"

#include "common/mem.h"
#include "daemon/base/library.h"

#include <ctype.h>
#include <libxml/HTMLparser.h>

#define FUNCTIONS(X)                                                                               \
	X(xmlInitParser)                                                                           \
	X(xmlStopParser) X(htmlNewParserCtxt) X(htmlCtxtReadMemory) X(htmlFreeParserCtxt)

static struct {
	FUNCTIONS(LIBRARY_MEMBER)
} xml;

/* A stray end tag costs the parser a look at every open element. */
enum { DEPTH_MAX = 512 };

static const struct element {
	const char *name;
	unsigned newlines; /* around it */
	const char *before, *after;
	bool unseen;
} elements[] = {
	{ "script", .unseen = true },	{ "style", .unseen = true },
	{ "template", .unseen = true }, { "svg", .unseen = true },
	{ "title", 2, .before = "" },	{ "h1", 2, .before = "# " },
	{ "h2", 2, .before = "## " },	{ "h3", 2, .before = "### " },
	{ "h4", 2, .before = "#### " }, { "h5", 2, .before = "#### " },
	{ "h6", 2, .before = "#### " }, { "pre", 2, .before = "```\n", "\n```" },
	{ "li", 1, .before = "- " },	{ "td", .after = " |" },
	{ "th", .after = " |" },	{ "p", .newlines = 2 },
	{ "table", .newlines = 2 },	{ "blockquote", .newlines = 2 },
	{ "ul", .newlines = 1 },	{ "ol", .newlines = 1 },
	{ "br", .newlines = 1 },	{ "hr", .newlines = 2 },
	{ "div", .newlines = 1 },	{ "tr", .newlines = 1 },
	{ "dt", .newlines = 1 },	{ "dd", .newlines = 1 },
	{ "section", .newlines = 1 },	{ "article", .newlines = 1 },
	{ "header", .newlines = 1 },	{ "footer", .newlines = 1 },
	{ "nav", .newlines = 1 },	{ 0 },
};

struct reader {
	struct buf *out;
	unsigned depth, unseen, preformatted;
	unsigned newlines_due;
	bool space_due;
	char *link;	   /* of the open <a> */
	size_t link_start; /* the size of `out` when it opened */
};

bool html_prepare(struct err *e)
{
	static bool loaded;
	if (loaded)
		return true;
	static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
	if (!(loaded = library_load(LIBRARY_XML, names, &xml, e)))
		return fail_in(e, "reading HTML needs libxml2; install it");
	xml.xmlInitParser();
	return true;
}

static void put(struct reader *r, const char *text, size_t size)
{
	if (r->unseen || !size)
		return;
	if (r->out->size)
		buf_add(r->out, r->newlines_due ? "\n\n" : " ", r->newlines_due ?: r->space_due);
	r->newlines_due = r->space_due = false;
	buf_add(r->out, text, size);
}

static const struct element *meet(struct reader *r, const xmlChar *name, int step)
{
	const struct element *e = elements;
	while (e->name && !str_eq(e->name, (const char *)name))
		e++;
	r->depth += step;
	r->unseen += e->unseen ? step : 0;
	r->preformatted += str_eq(e->name, "pre") ? step : 0;
	return e;
}

static void break_line(struct reader *r, const struct element *e)
{
	if (e->newlines > r->newlines_due)
		r->newlines_due = e->newlines;
}

static void reader_on_start(void *parser, const xmlChar *name, const xmlChar **attributes)
{
	struct reader *r = ((htmlParserCtxtPtr)parser)->_private;
	const struct element *e = meet(r, name, 1);
	break_line(r, e);
	put(r, e->before, strlen(e->before ?: ""));
	for (const char **at = (const char **)attributes; at && *at; at += 2) {
		if (str_eq((const char *)name, "a") && str_eq(at[0], "href") && at[1] &&
		    *at[1] != '#' && !r->preformatted) {
			free(TAKE(r->link, xstrdup(at[1])));
			r->link_start = r->out->size;
		}
	}
	if (r->depth > DEPTH_MAX) {
		buf_printf(r->out, "\n[The rest is nested deeper than %d elements.]", DEPTH_MAX);
		xml.xmlStopParser(parser);
	}
}

static void reader_on_end(void *parser, const xmlChar *name)
{
	struct reader *r = ((htmlParserCtxtPtr)parser)->_private;
	const struct element *e = meet(r, name, -1);
	if (e->after && !r->unseen) {
		buf_add_str(r->out, e->after);
		r->space_due = true;
	}
	if (str_eq((const char *)name, "a") && r->link) {
		if (r->out->size > r->link_start)
			buf_printf(r->out, " (%s)", r->link);
		free(TAKE(r->link, NULL));
	}
	break_line(r, e);
}

static void reader_on_text(void *parser, const xmlChar *text, int size)
{
	struct reader *r = ((htmlParserCtxtPtr)parser)->_private;
	for (int at = 0; at < size; at++) {
		if (!r->preformatted && isspace(text[at]))
			r->space_due = !r->out->size || r->out->data[r->out->size - 1] != ' ';
		else
			put(r, (const char *)text + at, 1);
	}
}

void html_to_text(const char *html, size_t size, const char *charset, struct buf *out)
{
	struct reader r = { .out = out };
	htmlParserCtxtPtr parser = xml.htmlNewParserCtxt();
	if (!parser)
		abort();
	*parser->sax = (htmlSAXHandler){ .startElement = reader_on_start,
					 .endElement = reader_on_end,
					 .characters = reader_on_text,
					 .ignorableWhitespace = reader_on_text,
					 .initialized = 1 };
	parser->_private = &r;
	xml.htmlCtxtReadMemory(parser, html, (int)size, NULL, charset,
			       HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR |
				       HTML_PARSE_NOWARNING |
				       (charset ? HTML_PARSE_IGNORE_ENC : 0));
	xml.htmlFreeParserCtxt(parser);
	free(r.link);
}
