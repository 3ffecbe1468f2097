/* The text machinery behind the file tools: diffs, replacements and patches. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "daemon/files/seen.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/hunks.h"
#include "daemon/format/edit/replace.h"
#include "daemon/format/edit/splice.h"

#include <sys/param.h>

#define BOM "\xEF\xBB\xBF"
#define UNKNOWN "\xEF\xBF\xBD"
#define UPDATE(body) "*** Begin Patch\n*** Update File: f\n" body "*** End Patch\n"

static void add_random(struct buf *out, size_t most, const char *const *pieces, size_t count)
{
	for (size_t i = unit_random(most + 1); i > 0; i--)
		buf_add_str(out, pieces[unit_random(count)]);
}

static bool patched(struct slice raw, const char *text, struct buf *out, struct err *e)
{
	AUTO(patch) struct patch p = { 0 };
	return patch_parse(slice_of(text), &p, e) && hunks_apply(raw, &p.files[0], out, e);
}

/* `after` is the result, or with a leading `!`, a part of the error. */
static void expect(bool done, const struct buf *out, const struct err *e, const char *after)
{
	if (*after == '!') {
		ck_assert_msg(!done && strstr(e->msg, after + 1), "%s", done ? out->data : e->msg);
	} else {
		ck_assert_msg(done, "%s", e->msg);
		ck_assert_str_eq(buf_str(out), after);
	}
}

static const struct {
	const char *before, *sought, *text, *after;
	bool all;
} replacements[] = {
	{ "a\nb", "b", "c", .after = "a\nc" },
	{ "a\r\nb\r\n", "a\nb", "a\nx\nb", .after = "a\r\nx\r\nb\r\n" },
	{ "a\r\nb", "b", "b\nc", .after = "a\r\nb\r\nc" },
	{ "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", .after = "A\r\nb\nc\r\nD\n" },
	{ "a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", .after = "A\r\nB\nC\r\n" },
	{ "a\r\nb\r\n", "a\r\nb", "a\nb", .after = "a\nb\r\n" },
	{ "a\nb\n", "a\r\nb", "a\r\nc", .after = "a\nc\n" },
	{ "a\r\nb\r\n", "a\nb", "a\r\nc", .after = "a\r\nc\r\n" },
	{ "a\rb\r", "a\nb", "a\nx\nb", .after = "a\rx\rb\r" },
	{ BOM "a\n", "a", "b", .after = BOM "b\n" },
	{ BOM "a\n", BOM "a", "a", .after = "a\n" },
	{ "caf\xE9 x\n", "x", "y", .after = "caf\xE9 y\n" },
	{ "a \xE9 b \xFC c\n", "a " UNKNOWN " b " UNKNOWN " c", "A " UNKNOWN " B " UNKNOWN " C",
	  .after = "A \xE9 B \xFC C\n" },
	{ "\xE9 x\n", "x", UNKNOWN, .after = "!not UTF-8" },
	{ "\xC3\xA9\r\n", "\xC3\xA9", "\xC3\xA8", .after = "\xC3\xA8\r\n" },
	{ "x\ny\nx\n", "x", "z", .after = "!2 times, first on lines 1 and 3" },
	{ "aaa", "aa", "b", .after = "!2 times" },
	{ "x\r\nx\nx", "x", "x\ny", "x\r\ny\r\nx\ny\nx\ny", .all = true },
	{ "one\ntwo\n\treturn total + 1;\nfour\n", "  return totl + 1;", "",
	  .after = "!3\t\treturn total + 1;" },
	{ "one\n", "something else", "", .after = "!nothing in the file" },
};

TEST_ROWS(a_replacement_changes_only_its_own_bytes, COUNT(replacements))
{
	struct replacement r = { slice_of(replacements[_i].sought), slice_of(replacements[_i].text),
				 replacements[_i].all };
	AUTO(buf) struct buf out = { 0 };
	struct err e;
	size_t count;
	bool done = replace_text(slice_of(replacements[_i].before), &r, &out, &count, &e);
	expect(done, &out, &e, replacements[_i].after);
}

static const struct {
	const char *before, *text, *after;
} rewrites[] = {
	{ "", BOM "a\r\nb\n", BOM "a\r\nb\n" },
	{ "a\n", "a\r\nb", "a\r\nb" },
	{ BOM "a\r\nb\r\n", "x\na\ny\n", BOM "x\r\na\r\ny\r\n" },
	{ BOM "a\r\nb\r\n", BOM "a\r\nc\r\nd\r\n", BOM "a\r\nc\r\nd\r\n" },
	{ "a\r\nb\nc\r\n", "a\nB\nc\n", "a\r\nB\nc\r\n" },
	{ "a\rb\r", "a\nc\n", "a\rc\r" },
	{ "a\r\n", "", "" },
	{ "caf\xE9\nb\n", "new\ncaf" UNKNOWN "\n", "new\ncaf\xE9\n" },
	{ "caf\xE9\n", "caf" UNKNOWN "\n" UNKNOWN "\n", "!not UTF-8" },
};

TEST_ROWS(a_rewrite_keeps_what_the_view_hides, COUNT(rewrites))
{
	AUTO(buf) struct buf out = { 0 };
	struct err e;
	bool done =
		replace_whole(slice_of(rewrites[_i].before), slice_of(rewrites[_i].text), &out, &e);
	expect(done, &out, &e, rewrites[_i].after);
}

TEST(a_rewritten_file_reads_as_what_was_written)
{
	static const char *const pieces[] = { "a", "b", "\n", "\r\n", "\xC3\xA9", "\xC3\xA8" };
	for (int round = 0; round < 5000; round++) {
		AUTO(buf) struct buf raw = { 0 }, text = { 0 }, out = { 0 }, want = { 0 };
		buf_add_str(&raw, unit_random(2) ? BOM : "");
		add_random(&raw, 10, pieces, COUNT(pieces));
		add_random(&text, 10, pieces, COUNT(pieces));
		struct err e;
		ck_assert(replace_whole(slice_of_buf(&raw), slice_of_buf(&text), &out, &e));
		splice_add_view(&want, slice_of_buf(&text));
		AUTO(splice) struct splice result = splice_begin(slice_of_buf(&out), false);
		ck_assert(slice_eq(result.view, slice_of_buf(&want)));
	}
}

TEST(whatever_surrounds_a_replacement_survives_it)
{
	static const char *const noise[] = {
		"a", "\n", "\r\n", "\r", "\xE9", "\xC3\xA9", "\xF0\x9F"
	};
	for (int round = 0; round < 3000; round++) {
		AUTO(buf) struct buf head = { 0 }, body = { 0 }, tail = { 0 }, out = { 0 };
		buf_add_str(&head, unit_random(2) ? BOM : "");
		add_random(&head, 6, noise, COUNT(noise));
		add_random(&body, 8, noise, COUNT(noise));
		add_random(&tail, 6, noise, COUNT(noise));
		AUTO(buf) struct buf view = { 0 };
		splice_add_view(&view, slice_of_buf(&body));
		if (strchr(buf_str(&view), '\r'))
			continue;
		AUTO(mem)
		char *raw = xformat("%s<%s>%s", head.data, buf_str(&body), buf_str(&tail));
		AUTO(mem)
		char *want = xformat("%s[%s]%s", head.data, buf_str(&body), buf_str(&tail));
		AUTO(mem) char *sought = xformat("<%s>", buf_str(&view));
		AUTO(mem) char *text = xformat("[%s]", buf_str(&view));
		struct replacement r = { slice_of(sought), slice_of(text), false };
		struct err e;
		size_t count;
		expect(replace_text(slice_of(raw), &r, &out, &count, &e), &out, &e, want);
	}
}

static const struct {
	const char *before, *patch, *after;
} patches[] = {
	{ "a\nb\nc\n", UPDATE("@@\n a\n-b\n+B\n c\n"), "a\nB\nc\n" },
	{ "a\nb\n", UPDATE("-b\n+B\n\n"), "a\nB\n" },
	{ "a\n\nb\n", UPDATE("@@\n a\n\n-b\n+B\n"), "a\n\nB\n" },
	{ BOM "a\r\nb\nc", UPDATE("-a\n+A\n+x\n b\n-c\n+C\n"), BOM "A\r\nx\r\nb\nC" },
	{ "a\rb\r", UPDATE(" a\n-b\n+B\n+c\n"), "a\rB\rc\r" },
	{ "a", UPDATE("@@\n+b\n"), "a\nb" },
	{ "f():\n x\ng():\n x\n", UPDATE("@@ g():\n- x\n+ y\n"), "f():\n x\ng():\n y\n" },
	{ "A\n f\n x\nB\n f\n x\n", UPDATE("@@ B\n@@ f\n- x\n+ y\n"), "A\n f\n x\nB\n f\n y\n" },
	{ "f():\n x\n", UPDATE("@@ f():\n+ w\n"), "f():\n w\n x\n" },
	{ "x\ny\nx\n", UPDATE("-x\n+z\n*** End of File\n"), "x\ny\nz\n" },
	{ "a  \n\tb\nc\n", UPDATE(" a\n b\n-c\n+C\n"), "a  \n\tb\nC\n" },
	{ "a\nb\n", UPDATE("@@\n-b\n+B\n@@\n-a\n+A\n"), "A\nB\n" },
	{ "\xE9\nb\n", UPDATE(" " UNKNOWN "\n-b\n+B\n"), "\xE9\nB\n" },
	{ "a\n", "apply_patch <<EOF\n" UPDATE("-a\n+b\n") "EOF", "b\n" },
	{ "a\n", BOM "*** Begin Patch\r\n*** Update File: f\r\n-a\r\n+b\r\n*** End Patch", "b\n" },
	{ "", "*** Begin Patch\n*** Add File: f\n+a\n+\n*** End Patch", "a\n\n" },
	{ "x\nx\nx\n", "--- a/f\n+++ b/f\n@@ -2 +2 @@\n-x\n+y\n", "x\ny\nx\n" },
	{ "a\n", "diff --git a/f b/f\nindex 1..2\n--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+b\n",
	  "b\na\n" },
	{ "a\n", "diff --git a/f b/g\nrename from f\nrename to g\n", "!can only change text" },
	{ "a\nb\n", UPDATE("@@\n a\n-b\n@@\n-b\n"), "!overlap" },
	{ "x\ng():\n y\n", UPDATE("@@ g():\n-x\n"), "!below its `@@` line" },
	{ "int total = 1;\n", UPDATE("-int totl = 1;\n"), "!1\tint total = 1;" },
	{ "a\n", UPDATE("a\n"), "!line 3 of the patch" },
	{ "a\n", UPDATE(""), "!no hunk for f" },
	{ "a\n", "*** Begin Patch\n*** Update File: f\n-a\n", "!cut short" },
	{ "a\n", "hello", "!names no file" },
};

TEST_ROWS(a_patch_applies_or_says_why_not, COUNT(patches))
{
	AUTO(buf) struct buf out = { 0 };
	struct err e;
	bool done = patched(slice_of(patches[_i].before), patches[_i].patch, &out, &e);
	expect(done, &out, &e, patches[_i].after);
}

TEST(any_text_is_read_as_a_patch_or_refused)
{
	static const char *const pieces[] = {
		"*** Begin Patch\n",
		"*** End Patch\n",
		"*** Update File: f\n",
		"*** Add File: g\n",
		"*** End of File\n",
		"--- a/f\n+++ b/f\n",
		"@@\n",
		"@@ -2 +1 @@\n",
		"@@ a\n",
		" a\n",
		"-b\n",
		"+\xE9\n",
		"\\ No\n",
		"\n",
		"-\n",
		"\r",
		"-\xEF\xBB\xBF\n",
		" \r\n",
	};
	int applied = 0;
	for (int round = 0; round < 20000; round++) {
		AUTO(buf) struct buf text = { 0 }, out = { 0 };
		buf_add_str(&text, "--- a/f\n+++ b/f\n@@\n");
		add_random(&text, 6, pieces, COUNT(pieces));
		struct err e = { 0 };
		bool done = patched(slice_of("a\r\n\nb"), text.data, &out, &e);
		ck_assert(done || *e.msg);
		applied += done;
	}
	ck_assert_int_gt(applied, 1000);
}

static void check_round_trip(const struct buf *before, const struct buf *after)
{
	AUTO(buf) struct buf diff = { 0 }, out = { 0 };
	diff_unified(&diff, "f", slice_of_buf(before), "f", slice_of_buf(after), SIZE_MAX);
	ck_assert_int_eq(!diff.size, slice_eq(slice_of_buf(before), slice_of_buf(after)));
	struct err e;
	ck_assert(!diff.size || (patched(slice_of_buf(before), diff.data, &out, &e) &&
				 slice_eq(slice_of_buf(&out), slice_of_buf(after))));
}

TEST(a_diff_applied_as_a_patch_gives_the_new_text)
{
	static const char *const pieces[] = { "a\n", "a\n", "b\n", "c\n", "\n", "d" };
	for (int round = 0; round < 5000; round++) {
		AUTO(buf) struct buf before = { 0 }, after = { 0 }, same = { 0 };
		for (int part = 0; part < 3; part++) {
			buf_cut(&same, 0);
			add_random(&same, 12, pieces, COUNT(pieces));
			buf_add_str(&before, buf_str(&same));
			buf_add_str(&after, buf_str(&same));
			add_random(&before, 2, pieces, COUNT(pieces));
			add_random(&after, 2, pieces, COUNT(pieces));
		}
		check_round_trip(&before, &after);
	}
}

TEST(a_diff_of_thousands_of_changes_stays_exact)
{
	AUTO(buf) struct buf before = { 0 }, after = { 0 };
	for (int i = 0; i < 9000; i++) {
		buf_printf(&before, "%d\n", i);
		buf_printf(&after, "%d\n", i % 3 == 1 ? -i : i);
	}
	AUTO(lines) struct lines a = lines_split(slice_of_buf(&before));
	AUTO(lines) struct lines b = lines_split(slice_of_buf(&after));
	AUTO(differences) struct differences d = diff_lines(&a, &b);
	ck_assert_uint_eq(d.count, 3000);
	check_round_trip(&before, &after);
}

static size_t longest_common(const struct lines *a, const struct lines *b)
{
	size_t table[16][16] = { 0 };
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			table[i + 1][j + 1] = slice_eq(a->items[i], b->items[j])
						      ? table[i][j] + 1
						      : MAX(table[i][j + 1], table[i + 1][j]);
	return table[a->count][b->count];
}

TEST(a_diff_is_as_small_as_can_be)
{
	static const char *const pieces[] = { "a\n", "b\n", "c\n" };
	for (int round = 0; round < 3000; round++) {
		AUTO(buf) struct buf before = { 0 }, after = { 0 };
		add_random(&before, 15, pieces, COUNT(pieces));
		add_random(&after, 15, pieces, COUNT(pieces));
		AUTO(lines) struct lines a = lines_split(slice_of_buf(&before));
		AUTO(lines) struct lines b = lines_split(slice_of_buf(&after));
		AUTO(differences) struct differences d = diff_lines(&a, &b);
		size_t changed = 0;
		for (size_t i = 0; i < d.count; i++)
			changed += d.items[i].removed + d.items[i].added;
		ck_assert_uint_eq(changed, a.count + b.count - 2 * longest_common(&a, &b));
	}
}

TEST(a_long_diff_says_that_it_was_cut)
{
	AUTO(buf) struct buf diff = { 0 };
	diff_unified(&diff, NULL, slice_of(""), "f", slice_of("one\ntwo\nthree\nfour\n"), 48);
	ck_assert_str_eq(diff.data, "--- /dev/null\n+++ b/f\n@@ -0,0 +1,4 @@\n+one\n+two\n"
				    "\n\\ The rest of this diff is left out\n");
}

TEST(what_was_seen_is_per_session_and_bounded)
{
	struct stat small = { 0 };
	struct version one = seen_version(&small, slice_of("1"));
	struct version two = seen_version(&small, slice_of("2"));
	seen_mark("a", "/f", &one);
	seen_mark("b", "/g", &one);
	ck_assert_int_eq(seen_check("a", "/f", &one), SEEN_CURRENT);
	ck_assert_int_eq(seen_check("a", "/f", &two), SEEN_STALE);
	ck_assert_int_eq(seen_check("b", "/f", &one), SEEN_NEVER);
	seen_forget("a");
	ck_assert_int_eq(seen_check("a", "/f", &one), SEEN_NEVER);
	ck_assert_int_eq(seen_check("b", "/g", &one), SEEN_CURRENT);
	for (int i = 0; i < 60000; i++) {
		AUTO(mem) char *path = xformat("/%d", i);
		seen_mark("c", path, &one);
	}
	ck_assert_int_eq(seen_check("b", "/g", &one), SEEN_NEVER);
	ck_assert_int_eq(seen_check("c", "/59000", &one), SEEN_CURRENT);
}
