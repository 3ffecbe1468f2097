/* `zuno _complete -- WORD...`: what may stand for the last word, for the scripts in shell/.
 *
 * The first line is `words`, `files`, `directories` or `command`. After `words` come candidates,
 * each with a tab and its meaning; after `command`, how many of the words belong to that. */
#include "client/args.h"
#include "client/say.h"

struct offer {
	const char *typed;
	struct buf lines;
};

static void offer(struct offer *o, const char *prefix, const char *word, int size,
		  const char *meaning)
{
	size_t start = o->lines.size;
	buf_printf(&o->lines, "%s%.*s", prefix, size, word);
	if (str_after(o->lines.data + start, o->typed))
		buf_printf(&o->lines, "\t%s\n", meaning);
	else
		buf_cut(&o->lines, start);
}

static const char *offer_values(struct offer *o, const struct option *option, const char *prefix)
{
	if (option->kind == VALUE_FILE || option->kind == VALUE_DIRECTORY)
		return option->kind == VALUE_FILE ? "files" : "directories";
	for (const char *at = option->value; option->kind == VALUE_CHOICE && *at;
	     at += *at == '|') {
		int size = (int)strcspn(at, "|");
		offer(o, prefix, at, size, "");
		at += size;
	}
	return "words";
}

static const char *offer_options(struct offer *o, const struct verb *v)
{
	for (enum option_id id = 0; id < OPT_COUNT; id++) {
		const struct option *option = &options[id];
		AUTO(buf) struct buf joined = { 0 };
		buf_printf(&joined, "--%s=", option->name);
		if (str_after(o->typed, joined.data))
			return offer_values(o, option, joined.data);
		if (verb_takes(v, id))
			offer(o, "--", option->name, -1, option->help);
	}
	return "words";
}

static void offer_verbs(struct offer *o, const char *group)
{
	const char *previous = "";
	for (const struct verb *v = verbs; v->name; v++) {
		const char *rest = v->summary ? verb_in_group(v, group) : NULL;
		if (!rest || !*rest)
			continue;
		size_t size = strcspn(rest, " ");
		if (strncmp(rest, previous, size + 1) != 0)
			offer(o, "", rest, (int)size, rest[size] ? "" : v->summary);
		previous = rest;
	}
}

static const char *offer_next(struct offer *o, const struct args *before)
{
	const struct verb *v = before->verb;
	if (before->unfinished)
		return offer_values(o, before->unfinished, "");
	if (*o->typed == '-' && !before->options_ended)
		return offer_options(o, v);
	if (v && v->runs_operands) {
		buf_printf(&o->lines, "%zu\n", before->operands.count + 1);
		return "command";
	}
	if (v && v->takes_paths && before->operands.count)
		return "files";
	AUTO(mem) char *topic = strv_join(&before->operands, " ");
	if (!v || !*v->name || v->run == verb_help)
		offer_verbs(o, v ? topic : buf_str(&before->name));
	return "words";
}

bool verb_complete(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(strv) struct strv words = { 0 };
	strv_extend(&words, a->operands.items);
	strv_remove(&words, words.count - 1);
	AUTO(args) struct args before = { 0 };
	args_parse(&before, words.items, e); /* half a command line is seldom a valid one */
	struct offer o = { .typed = a->operands.items[words.count] };
	const char *kind = offer_next(&o, &before);
	AUTO(buf) struct buf out = { 0 };
	buf_printf(&out, "%s\n%s", kind, buf_str(&o.lines));
	drop_buf(&o.lines);
	return print_buf(&out, e);
}
