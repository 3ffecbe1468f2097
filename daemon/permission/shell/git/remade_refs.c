/* Refs that a line deletes and then makes again. */
#include "daemon/permission/shell/git/remade_refs.h"

#include "common/buf.h"

/* Past this many, any name counts as deleted. */
enum { NAMES_MAX = 64 };

/* A name that is not known goes by its spelling. */
static char *name_of(const struct arg *arg, const char *ref)
{
	if (arg_is_known(arg))
		return xstrdup(ref);
	const char *colon = memrchr(arg->source, ':', arg->size);
	struct buf name = { 0 };
	for (const char *c = colon ? colon + 1 : arg->source; c < arg->source + arg->size; c++)
		if (!strchr("\"{}", *c))
			buf_add_char(&name, *c);
	return buf_take(&name);
}

static const char *shortened(const char *ref)
{
	return str_after(ref, "refs/tags/") ?: str_after(ref, "refs/heads/") ?: ref;
}

/* Notes a ref that is deleted. Of one that is made, says whether it was. */
static bool see(struct strv *deleted, const struct arg *arg, const char *ref, bool deletes)
{
	if (deleted->count == NAMES_MAX)
		return !deletes;
	AUTO(mem) char *name = name_of(arg, ref);
	if (deletes)
		strv_add_once(deleted, shortened(name));
	return !deletes && strv_has(deleted, shortened(name));
}

static void see_push(struct git_refs *refs, struct git_line *git)
{
	const struct options *o = &git->options;
	/* With a lease, the ref is replaced only as it was seen. */
	if (OPTION(o, NULL, "force-with-lease"))
		return;
	bool deletes = OPTION(o, "d", "delete");
	if (refs->tag_remade && refs->pushed.count && OPTION(o, NULL, "tags follow-tags"))
		git->forces_blindly = true;
	for (size_t i = 1; i < o->operands.count; i++) {
		const char *refspec = options_operand(o, i), *colon = strrchr(refspec, ':');
		git->forces_blindly |=
			see(&refs->pushed, &o->operands.items[i], colon ? colon + 1 : refspec,
			    deletes || colon == refspec);
	}
}

void git_refs_see(struct git_refs *deleted, struct git_line *git)
{
	const struct options *o = &git->options;
	if (str_eq(git->verb, "push"))
		see_push(deleted, git);
	bool by_ref =
		str_eq(git->verb, "update-ref") && str_after(options_operand(o, 0), "refs/tags/");
	if (!by_ref && !str_eq(git->verb, "tag"))
		return;
	bool deletes = OPTION(o, "d", "delete");
	for (size_t i = 0; i < o->operands.count && (!i || (deletes && !by_ref)); i++)
		git->rewrites |=
			see(&deleted->tags, &o->operands.items[i], options_operand(o, i), deletes);
	deleted->tag_remade |= git->rewrites;
}

void drop_git_refs(struct git_refs *deleted)
{
	drop_strv(&deleted->tags);
	drop_strv(&deleted->pushed);
}
