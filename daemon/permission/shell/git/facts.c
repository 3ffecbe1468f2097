/* Lists of a repository's files: getting them from Git, comparing them and naming them. */
#include "daemon/permission/shell/git/facts.h"

#include "common/text.h"

enum { NAMED_MAX = 20, NAMED_SIZE = 600 };

const struct git_answer *git_paths_ask(struct git_source s, const char *const *words,
				       const struct strv *rest)
{
	static const struct git_answer none;
	AUTO(strv) struct strv args = { 0 };
	strv_extend(&args, (char *const *)words);
	strv_extend(&args, rest ? rest->items : NULL);
	return s.facts ? git_facts_ask(s.facts, s.directory, &args) : &none;
}

const struct git_answer *git_paths_diff(struct git_source s, const char *const *words,
					const struct strv *pathspecs)
{
	AUTO(strv) struct strv rest = { 0 };
	strv_extend(&rest, (char *const *)words);
	strv_add(&rest, "--");
	strv_extend(&rest, pathspecs ? pathspecs->items : NULL);
	return git_paths_ask(s,
			     WORDS("diff", "-z", "--name-only", "--no-renames", "--no-ext-diff",
				   "--no-textconv", "--ignore-submodules=all"),
			     &rest);
}

static int compare_names(const void *name, const void *item)
{
	return strcmp(name, *(char *const *)item);
}

void git_paths_select(const struct strv *from, bool present, const struct strv *other,
		      struct strv *out)
{
	AUTO(strv) struct strv sorted = { 0 };
	strv_extend(&sorted, from->count ? other->items : NULL);
	strv_sort(&sorted);
	STRV_EACH (name, from)
		if (present == (sorted.count && bsearch(name, sorted.items, sorted.count,
							sizeof(char *), compare_names)))
			strv_add(out, name);
}

void git_paths_name(const struct strv *names, struct buf *out)
{
	AUTO(strv) struct strv sorted = { 0 };
	strv_extend(&sorted, names->items);
	strv_sort(&sorted);
	size_t named = 0, more = 0, limit = out->size + NAMED_SIZE;
	for (size_t i = 0; i < sorted.count; i++) {
		const char *name = sorted.items[i];
		if (i && str_eq(name, sorted.items[i - 1]))
			continue;
		if (named == NAMED_MAX || out->size > limit) {
			more++;
			continue;
		}
		buf_add_str(out, named++ ? ", " : "");
		text_add_visible(out, name, strlen(name), "");
	}
	if (more)
		buf_printf(out, " and %zu more", more);
}
