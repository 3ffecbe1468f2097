/* Patches, replacements and diffs. An input is a file, a patch or what to seek, and new text. */
#include "tests/fuzz/fuzz.h"

#include "common/text.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/hunks.h"
#include "daemon/format/edit/replace.h"

/* Whether a model sees the text exactly as it is. */
static bool is_plain(struct slice s)
{
	return !memchr(s.data, '\r', s.size) && !memchr(s.data, 0, s.size) &&
	       text_is_valid(s.data, s.size) &&
	       slice_find(s, 0, slice_of("\xef\xbb\xbf")) == SIZE_MAX;
}

static void patch_applies_or_says_why(struct slice file, struct slice text)
{
	AUTO(patch) struct patch patch = { 0 };
	struct err e = { 0 };
	if (!patch_parse(text, &patch, &e)) {
		require_reason(&e);
		return;
	}
	for (const struct patch_file *f = patch.files; f < patch.files + patch.count; f++) {
		AUTO(buf) struct buf out = { 0 };
		if (!hunks_apply(f->action == PATCH_ADD ? slice_of("") : file, f, &out, &e))
			require_reason(&e);
		else
			REQUIRE(!is_plain(file) || !is_plain(text) || is_plain(slice_of_buf(&out)));
	}
}

static size_t replace_naively(struct slice file, const struct replacement *r, struct buf *out)
{
	size_t count = 0;
	for (size_t at = 0; at < file.size;) {
		bool here = file.size - at >= r->sought.size &&
			    memcmp(file.data + at, r->sought.data, r->sought.size) == 0;
		buf_add(out, here ? r->text.data : file.data + at, here ? r->text.size : 1);
		at += here ? r->sought.size : 1;
		count += here;
	}
	return count;
}

static void replacing_is_exact(struct slice file, const struct replacement *r)
{
	AUTO(buf) struct buf out = { 0 }, expected = { 0 };
	struct err e = { 0 };
	size_t count = 0;
	bool replaced = replace_text(file, r, &out, &count, &e);
	if (!replaced)
		require_reason(&e);
	if (!is_plain(file) || !is_plain(r->sought) || !is_plain(r->text))
		return;
	size_t occurrences = replace_naively(file, r, &expected);
	REQUIRE(!r->all || replaced == (occurrences > 0));
	if (!replaced)
		return;
	REQUIRE(count == occurrences && (r->all || count == 1));
	require_same(slice_of_buf(&out), slice_of_buf(&expected));
}

static void a_rewrite_is_exact(struct slice file, struct slice text)
{
	AUTO(buf) struct buf out = { 0 };
	struct err e = { 0 };
	if (!replace_whole(file, text, &out, &e))
		require_reason(&e);
	if (is_plain(file))
		require_same(slice_of_buf(&out), text);
}

static void add_lines(struct buf *out, const struct lines *l, size_t from, size_t end)
{
	for (size_t i = from; i < end; i++)
		buf_add(out, l->items[i].data, l->items[i].size);
}

static void differences_rebuild_the_new_text(struct slice before, struct slice after)
{
	AUTO(lines) struct lines old = lines_split(before), new = lines_split(after);
	AUTO(differences) struct differences all = diff_lines(&old, &new);
	AUTO(buf) struct buf out = { 0 };
	size_t at = 0;
	for (size_t i = 0; i < all.count; i++) {
		const struct difference *d = &all.items[i];
		REQUIRE((d->removed || d->added) && (!i || d->from > at));
		add_lines(&out, &old, at, d->from);
		add_lines(&out, &new, d->to, d->to + d->added);
		at = d->from + d->removed;
	}
	add_lines(&out, &old, at, old.count);
	require_same(slice_of_buf(&out), after);
}

static void a_diff_applies_as_a_patch(struct slice before, struct slice after)
{
	AUTO(buf) struct buf diff = { 0 }, out = { 0 };
	AUTO(patch) struct patch patch = { 0 };
	struct err e;
	diff_unified(&diff, "f", before, "f", after, SIZE_MAX);
	if (!diff.size || !is_plain(before) || !is_plain(after))
		return;
	REQUIRE(patch_parse(slice_of_buf(&diff), &patch, &e), "%s\n%s", e.msg, diff.data);
	REQUIRE(patch.count == 1, "%s", diff.data);
	REQUIRE(hunks_apply(before, patch.files, &out, &e), "%s\n%s", e.msg, diff.data);
	REQUIRE(slice_eq(slice_of_buf(&out), after), "%s\n[%s]", diff.data, buf_str(&out));
}

void fuzz_one(struct slice input)
{
	struct slice file = fuzz_part(&input), second = fuzz_part(&input);
	patch_applies_or_says_why(file, second);
	if (second.size)
		replacing_is_exact(file, &(struct replacement){ second, input, fuzz_random(2) });
	a_rewrite_is_exact(file, second);
	differences_rebuild_the_new_text(file, second);
	a_diff_applies_as_a_patch(file, second);
}
