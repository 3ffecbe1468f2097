/* Telling a command's options from its operands. */
#include "daemon/format/bash/options.h"

static bool abbreviates_one(const char *names, const char *name)
{
	if (!names || !*name)
		return false;
	for (const char *at = names; (at = strstr(at, name)); at++)
		if (at == names || at[-1] == ' ')
			return true;
	return false;
}

bool flag_is(const struct flag *f, struct option_set set)
{
	if (f->letter)
		return set.letters && strchr(set.letters, f->letter);
	return abbreviates_one(set.names, f->name);
}

static struct arg attached(const struct arg *arg, const char *text)
{
	struct arg value = *arg;
	value.text = text;
	return value;
}

/* Adds the options in one word, and says whether the last takes the next word as its value. */
static bool read_flags(struct arena *a, const struct arg *arg, struct option_set valued,
		       struct options *o)
{
	const char *text = arg->text + 1;
	if (*text == '-') {
		const char *end = strchrnul(++text, '=');
		struct flag *f = ARENA_PUSH(a, o->flags, o->flag_count);
		f->name = *end ? arena_copy(a, text, end - text) : text;
		if (*end)
			f->value = attached(arg, end + 1);
		return !*end && flag_is(f, valued);
	}
	for (uint64_t seen[4] = { 0 }; *text; text++) {
		unsigned char c = *text;
		if (seen[c / 64] >> c % 64 & 1)
			continue;
		seen[c / 64] |= 1ULL << c % 64;
		struct flag *f = ARENA_PUSH(a, o->flags, o->flag_count);
		f->letter = *text;
		if (flag_is(f, valued)) {
			if (text[1])
				f->value = attached(arg, text + 1);
			return !text[1];
		}
	}
	return false;
}

struct options options_read(struct arena *a, struct args args, struct option_set valued,
			    bool in_order)
{
	struct options o = { 0 };
	for (size_t i = 0; i < args.count; i++) {
		const struct arg *arg = &args.items[i];
		if (!o.has_dashes && str_eq(arg->text, "--")) {
			o.has_dashes = true;
			o.before_dashes = o.operands.count;
		} else if (!o.has_dashes && arg->text[0] == '-' && arg->text[1]) {
			if (read_flags(a, arg, valued, &o) && i + 1 < args.count)
				o.flags[o.flag_count - 1].value = args.items[++i];
			o.unclear |= arg->splits || args.items[i].splits;
		} else if (in_order) {
			o.operands = args_from(args, i);
			break;
		} else {
			args_add(a, &o.operands, *arg);
		}
	}
	return o;
}

const struct flag *options_find(const struct options *o, struct option_set set)
{
	for (size_t i = o->flag_count; i--;)
		if (flag_is(&o->flags[i], set))
			return &o->flags[i];
	return NULL;
}

const char *options_operand(const struct options *o, size_t index)
{
	return index < o->operands.count ? o->operands.items[index].text : "";
}
