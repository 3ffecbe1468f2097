/* `zuno _manual TEMPLATE`: fills the manual's scdoc source with what the tables say. */
#include "client/args.h"
#include "client/help.h"
#include "client/say.h"
#include "common/file.h"

enum { TEMPLATE_MAX = 1 << 20 };

static void add_escaped(struct buf *out, const char *text, const char *margin)
{
	for (buf_add_str(out, margin); *text; text++) {
		if (strchr("*_\\", *text))
			buf_add_char(out, '\\');
		buf_add_char(out, *text);
		if (*text == '\n')
			buf_add_str(out, margin);
	}
}

static void add_options(struct buf *out, const struct verb *v, enum option_id id,
			enum option_id end, const char *margin)
{
	for (; id < end; id++) {
		if (!verb_takes(v, id))
			continue;
		AUTO(buf) struct buf term = { 0 };
		help_add_option(&term, &options[id]);
		buf_printf(out, "%s*%s*\n%s", margin, term.data, margin);
		add_escaped(out, options[id].help, "\t");
		buf_add_str(out, "\n\n");
	}
}

static void add_verb(struct buf *out, const struct verb *v, bool whole)
{
	buf_printf(out, "*zuno%s%s*", *v->name ? " " : "", v->name);
	help_add_synopsis(out, v);
	buf_add_str(out, whole ? "\n" : "\n\n");
	if (!whole)
		return;
	AUTO(buf) struct buf text = { 0 };
	help_add_description(&text, v);
	add_escaped(out, text.data, "\t");
	buf_add_str(out, "\n\n");
	add_options(out, v, 0, OPT_GLOBAL, "\t");
}

static void expand(struct buf *out, const char *line)
{
	bool whole = str_eq(line, "@VERBS@");
	if (whole || str_eq(line, "@SYNOPSIS@")) {
		for (const struct verb *v = verbs; v->name; v++)
			if (v->summary)
				add_verb(out, v, whole);
	} else if (str_eq(line, "@OPTIONS@")) {
		add_options(out, NULL, OPT_GLOBAL, OPT_COUNT, "");
	} else {
		buf_printf(out, "%s\n", line);
	}
}

bool verb_manual(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(buf) struct buf template = { 0 };
	AUTO(buf) struct buf out = { 0 };
	if (!file_read(a->operands.items[0], TEMPLATE_MAX, &template, e))
		return false;
	for (char *rest = template.data; rest && *rest;)
		expand(&out, strsep(&rest, "\n"));
	return print_buf(&out, e);
}
