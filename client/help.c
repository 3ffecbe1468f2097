/* `zuno help`, and --help. */
#include "client/help.h"

#include "client/args.h"
#include "client/say.h"

#include <ctype.h>

enum { VERB_COLUMN = 19, OPTION_COLUMN = 26 };

void help_add_synopsis(struct buf *out, const struct verb *v)
{
	for (enum option_id id = 0; id < OPT_GLOBAL; id++) {
		const struct option *o = &options[id];
		if (!verb_takes(v, id))
			continue;
		if (o->letter)
			buf_printf(out, " [-%c", o->letter);
		else
			buf_printf(out, " [--%s", o->name);
		buf_printf(out, "%s%s]", o->value ? " " : "", o->value ?: "");
	}
	if (v->operands)
		buf_printf(out, " %s", v->operands);
}

void help_add_option(struct buf *out, const struct option *o)
{
	if (o->letter)
		buf_printf(out, "-%c, ", o->letter);
	buf_printf(out, "--%s%s%s", o->name, o->value ? " " : "", o->value ?: "");
}

void help_add_description(struct buf *out, const struct verb *v)
{
	buf_printf(out, "%c%s.", toupper(v->summary[0]), v->summary + 1);
	if (v->details)
		buf_printf(out, "\n%s", v->details);
}

static void add_row(struct buf *out, int column, const char *term, const char *meaning)
{
	if (strlen(term) >= (size_t)column)
		buf_printf(out, "  %s\n", TAKE(term, ""));
	buf_printf(out, "  %-*s%s\n", column, term, meaning);
}

static void add_options(struct buf *out, const struct verb *v, enum option_id id,
			enum option_id end)
{
	for (; id < end; id++) {
		AUTO(buf) struct buf term = { 0 };
		help_add_option(&term, &options[id]);
		if (verb_takes(v, id))
			add_row(out, OPTION_COLUMN, term.data, options[id].help);
	}
}

static void add_verb(struct buf *out, const struct verb *v)
{
	buf_printf(out, "usage: zuno %s", v->name);
	help_add_synopsis(out, v);
	buf_add_str(out, "\n\n");
	help_add_description(out, v);
	buf_add_str(out, v->options ? "\n\nOptions:\n" : "\n");
	add_options(out, v, 0, OPT_GLOBAL);
}

/* False if the group has no verbs. */
static bool add_group(struct buf *out, const char *group)
{
	buf_printf(out, "usage: zuno %s%s [OPTION...]\n\n", group, *group ? " VERB" : "[VERB]");
	if (!*group)
		buf_add_str(out, "A coding agent that works behind permissions and a sandbox.\n\n");
	buf_add_str(out, "Verbs, each with its own --help:\n");
	size_t empty = out->size;
	for (const struct verb *v = verbs; v->name; v++)
		if (v->summary && verb_in_group(v, group))
			add_row(out, VERB_COLUMN, *v->name ? v->name : "(none)", v->summary);
	return out->size > empty;
}

bool help_print(const char *topic, struct err *e)
{
	AUTO(buf) struct buf out = { 0 };
	const struct verb *v = verbs;
	while (v->name && !(*topic && v->summary && str_eq(v->name, topic)))
		v++;
	if (v->name)
		add_verb(&out, v);
	else if (!add_group(&out, topic))
		return fail(e, ERR_INVALID, 0, "unknown verb '%s'; see `zuno --help`", topic);
	buf_add_str(&out, "\nBefore or after any verb:\n");
	add_options(&out, NULL, OPT_GLOBAL, OPT_COUNT);
	return print_buf(&out, e);
}

bool verb_help(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(mem) char *topic = strv_join(&a->operands, " ");
	return help_print(topic, e);
}
