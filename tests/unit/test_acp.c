/* What an editor is shown of diffs and output. */
#include "tests/unit/unit.h"

#include "client/acp/calls.h"
#include "client/stdio/content.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/diff_hunks.h"

static void add_lookalikes(struct buf *out)
{
	static const char *const pieces[] = {
		"a\n",
		"b\r\n",
		"\n",
		"-- a/x\n",
		"++ b/x\n",
		"@@ -1,1 +1,1 @@\n",
		"\\ No newline\n",
		"c",
	};
	for (size_t i = unit_random(40); i > 0; i--)
		buf_add_str(out, pieces[unit_random(COUNT(pieces))]);
}

static size_t count_lines(const struct buf *text)
{
	size_t count = 0;
	for (size_t i = 0; i < text->size; i++)
		count += text->data[i] == '\n';
	return count;
}

TEST(hunks_turn_the_old_text_into_the_new)
{
	for (int round = 0; round < 2000; round++) {
		AUTO(buf) struct buf before = { 0 }, after = { 0 }, diff = { 0 }, made = { 0 };
		add_lookalikes(&before);
		buf_add_str(&after, buf_str(&before) + unit_random(before.size + 1));
		add_lookalikes(&after);
		diff_unified(&diff, "f", slice_of_buf(&before), "f", slice_of_buf(&after),
			     SIZE_MAX);

		AUTO(json) json_object *hunks = diff_hunks(buf_str(&diff));
		AUTO(json) json_object *call = json_object_new_object();
		calls_add_hunks(&(struct session){ .directory = "/w" }, call, hunks);
		const char *rest = buf_str(&before);
		JSON_EACH (hunk, json_at(call, "content")) {
			json_object *place =
				json_object_array_get_idx(json_at(call, "locations"), hunk_index);
			ck_assert_str_eq(json_str(hunk, "path"), "/w/f");
			while ((int64_t)count_lines(&made) + 1 < json_int(place, "line", 0))
				buf_add_char(&made, *rest++);
			rest = str_after(rest, json_str(hunk, "oldText"));
			ck_assert_msg(rest, "%s", diff.data);
			buf_add_str(&made, json_str(hunk, "newText"));
		}
		buf_add_str(&made, rest);
		ck_assert_str_eq(buf_str(&made), buf_str(&after));
	}
}

TEST(a_diff_that_is_cut_anywhere_says_so)
{
	for (size_t max = 1; max < 50; max++) {
		AUTO(buf) struct buf diff = { 0 };
		diff_unified(&diff, "f", slice_of("one\ntwo\nthree\n"), "f", slice_of("1\n2\n3\n"),
			     max);
		AUTO(json) json_object *hunks = diff_hunks(diff.data);
		json_object *last = json_object_array_get_idx(hunks, json_count(hunks) - 1);
		ck_assert_str_eq(json_str(last, "remark"), "The rest of this diff is left out");
	}
}

TEST(output_cannot_close_its_fence)
{
	AUTO(json) json_object *block = content_verbatim("`a`\n`````\n# b");
	ck_assert_str_eq(json_str(block, "text"), "``````\n`a`\n`````\n# b\n``````");
}
