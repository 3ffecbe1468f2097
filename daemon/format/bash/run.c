/* One simple command that a line would run. */
#include "daemon/format/bash/run.h"

#include "common/buf.h"

static void add_words(struct buf *out, struct args args, bool as_written)
{
	for (const struct arg *arg = args.items; arg < args.items + args.count; arg++) {
		/* One word as written may have become several, and xargs adds some that have none.
		 */
		if (as_written &&
		    (!arg->size || (arg > args.items && arg[-1].source == arg->source)))
			continue;
		buf_add(out, as_written ? arg->source : arg->text,
			as_written ? arg->size : strlen(arg->text));
		buf_add_char(out, ' ');
	}
}

const char *run_text(const struct run *run, bool as_written)
{
	AUTO(buf) struct buf text = { 0 };
	add_words(&text, run->assignments, as_written);
	add_words(&text, run->args, as_written);
	return arena_copy(run->arena, buf_str(&text), text.size - (text.size > 0));
}

struct options run_options(const struct run *run, struct option_set valued, bool in_order)
{
	return options_read(run->arena, args_from(run->args, 1), valued, in_order);
}

void place_include(struct place *place, const struct place *other)
{
	for (size_t i = 0; i < other->count; i++) {
		size_t at = 0;
		while (at < place->count && !str_eq(place->directories[at], other->directories[i]))
			at++;
		if (at == place->count && at < COUNT(place->directories))
			place->directories[place->count++] = other->directories[i];
	}
}
