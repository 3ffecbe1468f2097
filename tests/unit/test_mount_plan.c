/* The mount plan, and the command line that follows from it. */
#include "tests/unit/unit.h"

#include "broker/linux/arguments.h"
#include "common/mem.h"
#include "common/path.h"

/* A letter for each role, in the order of their bits. `f` marks a file, and `s` a stand-in. */
static const char role_letters[] = "wphxWactDPl";
static const char *const kind_names[MOUNT_KINDS] = { "ro",	"rw",	   "private", "cache",
						     "scratch", "dev",	   "proc",    "mask",
						     "blank",	"barrier", "link",    "held" };

/* From words such as "wW:/work". */
static void plan_from(const char *words, struct plan *out)
{
	AUTO(places) struct places places = { 0 };
	AUTO(mem) char *copy = xstrdup(words);
	for (char *rest = copy, *path; (path = strsep(&rest, " "));) {
		const char *letters = strsep(&path, ":");
		struct place *p = PUSH(places.items, places.count);
		*p = (struct place){ .path = xstrdup(path), .directory = !strchr(letters, 'f') };
		p->source = strpbrk(letters, "sca") ? xstrdup("/own") : NULL;
		for (size_t bit = 0; role_letters[bit]; bit++)
			p->roles |= strchr(letters, role_letters[bit]) ? 1U << bit : 0;
	}
	plan_make(&places, out);
}

static char *describe(const char *words)
{
	AUTO(plan) struct plan plan = { 0 };
	struct buf text = { 0 };
	plan_from(words, &plan);
	for (size_t i = 0; i < plan.count; i++)
		buf_printf(&text, "%s%s:%s", i ? " " : "",
			   plan.mounts[i].pin ? "pin" : kind_names[plan.mounts[i].kind],
			   plan.mounts[i].target);
	return buf_take(&text);
}

static const char *const plans[][2] = {
	{ "W:/w p:/w/.git", "ro:/" },
	{ "W:/w w:/w p:/w/.git p:/elsewhere", "ro:/ rw:/w ro:/w/.git" },
	{ "w:/w pf:/w/a/b/c pf:/w/a/d", "ro:/ rw:/w pin:/w/a pin:/w/a/b ro:/w/a/b/c ro:/w/a/d" },
	{ "w:/w p:/w/a/b w:/w/a-b w:/w/a/b/c",
	  "ro:/ rw:/w pin:/w/a ro:/w/a/b rw:/w/a/b/c rw:/w/a-b" },
	{ "w:/w w:/w/a/b", "ro:/ rw:/w pin:/w/a rw:/w/a/b" },
	{ "w:/ p:/etc/x", "rw:/ pin:/etc ro:/etc/x" },
	/* At one path, hidden beats protected beats writable. */
	{ "w:/w w:/w/a p:/w/a", "ro:/ rw:/w ro:/w/a" },
	{ "w:/w p:/w/a h:/w/a x:/w/a", "ro:/ rw:/w mask:/w/a" },
	{ "W:/w hf:/w/.env hf:/h/.netrc", "ro:/ blank:/h/.netrc barrier:/w/.env" },
	/* Under a hidden path, only what was asked for shows. */
	{ "h:/h p:/h/a h:/h/b c:/h/c x:/h/d W:/h/e w:/h/f",
	  "ro:/ mask:/h ro:/h/d ro:/h/e rw:/h/f" },
	{ "ts:/tmp w:/tmp/a/w a:/tmp/l h:/tmp/x",
	  "ro:/ private:/tmp pin:/tmp/a rw:/tmp/a/w link:/tmp/l" },
	{ "t:/tmp W:/tmp/a/w x:/tmp/h h:/tmp/h/.ssh",
	  "ro:/ scratch:/tmp ro:/tmp/a/w ro:/tmp/h mask:/tmp/h/.ssh" },
	{ "ts:/tmp w:/tmp", "ro:/ rw:/tmp" },
	{ "a:/link W:/w", "ro:/" },
	{ "t:/tmp a:/tmp/h a:/tmp/h/w", "ro:/ scratch:/tmp link:/tmp/h" },
	{ "w:/w lf:/w/a/link lf:/elsewhere", "ro:/ rw:/w pin:/w/a held:/w/a/link" },
	{ "c:/c c:/c/d hf:/c/a/token", "ro:/ cache:/c pin:/c/a blank:/c/a/token" },
	{ "c:/c W:/c/w", "ro:/ cache:/c ro:/c/w" },
	{ "c:/c x:/c/r w:/c/r/w", "ro:/ cache:/c ro:/c/r rw:/c/r/w" },
	{ "w:/w c:/w/c", "ro:/ rw:/w" },
	{ "D:/dev P:/proc hf:/dev/null x:/proc/1", "ro:/ dev:/dev proc:/proc" },
};

TEST_ROWS(places_give_these_mounts, COUNT(plans))
{
	AUTO(mem) char *text = describe(plans[_i][0]);
	ck_assert_str_eq(text, plans[_i][1]);
}

static void random_places(struct strv *words)
{
	for (size_t count = 1 + unit_random(10); count; count--) {
		struct buf word = { 0 };
		buf_printf(&word, "%c:", "wwphxc"[unit_random(6)]);
		for (size_t depth = 1 + unit_random(4); depth; depth--)
			buf_add_str(&word, (const char *[]){ "/a", "/a-", "/b" }[unit_random(3)]);
		strv_push(words, buf_take(&word));
	}
}

/* The last mount that covers a path is the one that a command sees. */
static const struct mount *seen_at(const struct plan *plan, const char *path)
{
	const struct mount *m = plan->mounts + plan->count - 1;
	while (!path_within(path, m->target))
		m--;
	return m;
}

TEST(no_guarded_path_is_writable_or_can_be_moved)
{
	for (int round = 0; round < 2000; round++) {
		AUTO(strv) struct strv words = { 0 };
		AUTO(plan) struct plan plan = { 0 };
		random_places(&words);
		AUTO(mem) char *all = strv_join(&words, " ");
		plan_from(all, &plan);
		STRV_EACH (word, &words) {
			enum mount_kind kind = seen_at(&plan, word + 2)->kind;
			ck_assert_msg(*word != 'h' || kind == MOUNT_MASK, "%s in %s", word, all);
			ck_assert_msg(*word != 'p' || !mount_persists(kind), "%s in %s", word, all);
		}
		for (size_t i = 1; i < plan.count; i++) {
			AUTO(mem) char *above = path_parent(plan.mounts[i].target);
			const struct mount *around = seen_at(&plan, above);
			ck_assert_msg(seen_at(&plan, plan.mounts[i].target) == &plan.mounts[i],
				      "%s", all);
			ck_assert_msg(!mount_persists(around->kind) ||
					      str_eq(around->target, above),
				      "%s", all);
		}
	}
}

TEST(the_order_of_places_does_not_matter)
{
	for (int round = 0; round < 500; round++) {
		AUTO(strv) struct strv words = { 0 };
		AUTO(strv) struct strv reversed = { 0 };
		random_places(&words);
		for (size_t i = words.count; i-- > 0;)
			strv_add(&reversed, words.items[i]);
		AUTO(mem) char *forward = strv_join(&words, " ");
		AUTO(mem) char *backward = strv_join(&reversed, " ");
		AUTO(mem) char *one = describe(forward);
		AUTO(mem) char *other = describe(backward);
		ck_assert_str_eq(one, other);
	}
}

TEST(masks_close_after_the_mounts_inside_them)
{
	AUTO(setup) struct setup s = { .network = NETWORK_HOST, .max_tmp_bytes = 4096 };
	AUTO(strv) struct strv argv = { 0 }, texts = { 0 };
	plan_from("h:/h w:/h/w hf:/n P:/proc t:/tmp", &s.plan);
	arguments_add(&s, (struct build_mode){ .as_root = true }, &argv, &texts);
	ck_assert_uint_eq(texts.count, 1);
	AUTO(mem) char *line = strv_join(&argv, " ");
	ck_assert_str_eq(
		strstr(line, "--ro-bind / /"),
		"--ro-bind / / --tmpfs /h --bind /h/w /h/w --ro-bind-data 6 /n --proc /proc "
		"--size 4096 --perms 1777 --tmpfs /tmp --remount-ro /h --remount-ro /proc");
	ck_assert(!strv_has(&argv, "--unshare-net") && strv_has(&argv, "--assert-userns-disabled"));
}

TEST(bubblewrap_is_told_no_name_inside_an_assembled_tree)
{
	AUTO(setup) struct setup s = { 0 };
	AUTO(strv) struct strv argv = { 0 }, texts = { 0 };
	plan_from("h:/h w:/h/w p:/h/w/a/b hf:/n D:/dev t:/dev/shm P:/proc t:/tmp", &s.plan);
	arguments_add(&s, (struct build_mode){ .assembled = true }, &argv, &texts);
	AUTO(mem) char *line = strv_join(&argv, " ");
	ck_assert_str_eq(strstr(line, "--chdir /"),
			 "--chdir / --bind /dev/pts/root/ / --dev /dev "
			 "--bind /dev/pts/root/dev/shm /dev/shm --proc /proc --remount-ro /dev");
	ck_assert_uint_eq(texts.count, 0);
}
