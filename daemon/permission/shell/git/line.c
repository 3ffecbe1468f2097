/* What a Git command line does. */
#include "daemon/permission/shell/git/line.h"

#include "common/path.h"
#include "daemon/format/name_index.h"

#include <limits.h>
#include <strings.h>

#define HAS(letters, names) OPTION(&git->options, letters, names)
#define REF_FILTERS "contains no-contains merged no-merged points-at"

const struct option_set git_global_valued = {
	"Cc", "git-dir work-tree namespace config-env super-prefix attr-source"
};

static const char *operand(const struct git_line *git, size_t index)
{
	return options_operand(&git->options, index);
}

static void reads_if(struct git_line *git, bool reads)
{
	if (reads)
		git->effect = GIT_READS;
}

bool git_is_true(const char *value)
{
	static const char *const falsehoods[] = { "", "false", "no", "off", "0" };
	for (size_t i = 0; i < COUNT(falsehoods); i++)
		if (strcasecmp(value, falsehoods[i]) == 0)
			return false;
	return true;
}

static bool is_full_lease(const char *lease)
{
	const char *colon = lease ? strrchr(lease, ':') : NULL;
	if (!colon || colon == lease)
		return false;
	size_t digits = strspn(colon + 1, "0123456789abcdefABCDEF");
	return !colon[1 + digits] && (digits == 40 || digits == 64);
}

static bool makes_pushes_force(const char *key, const char *value)
{
	if (strncasecmp(key, "remote.", strlen("remote.")) != 0)
		return false;
	return strcasestr(key, ".mirror") ? git_is_true(value)
					  : strcasestr(key, ".push") && *value == '+';
}

/* --force and a leading + switch a lease off, so one beside them does not help. */
static void read_push(struct git_line *git)
{
	git->forces_blindly = HAS("f", "force mirror");
	EACH_OPTION (lease, &git->options, NULL, "force-with-lease")
		git->forces_blindly |= !is_full_lease(lease->value.text);
	git->forces_blindly |= args_match(git->options.operands, "+*");
}

static void read_commit(struct git_line *git)
{
	git->rewrites = HAS(NULL, "amend");
}

static void read_rebase(struct git_line *git)
{
	git->rewrites = !HAS(NULL, "abort continue skip quit edit-todo show-current-patch");
	reads_if(git, HAS(NULL, "show-current-patch"));
}

static void read_pull(struct git_line *git)
{
	const struct flag *last = HAS("r", "rebase no-rebase");
	git->rewrites = last && !flag_is(last, (struct option_set){ NULL, "no-rebase" }) &&
			git_is_true(last->value.text ?: "true");
}

static void read_filter(struct git_line *git)
{
	git->rewrites = true;
}

static void read_tag(struct git_line *git)
{
	git->rewrites = HAS("f", "force");
	reads_if(git, !git->options.operands.count || HAS("lnv", "list verify " REF_FILTERS));
}

static void read_update_ref(struct git_line *git)
{
	git->rewrites = str_after(operand(git, 0), "refs/tags/") && !HAS("d", NULL);
}

static void read_branch(struct git_line *git)
{
	bool deletes = HAS("dD", "delete");
	reads_if(git, !deletes &&
			      !HAS("mMcCu",
				   "move copy set-upstream-to unset-upstream edit-description") &&
			      (!git->options.operands.count ||
			       HAS("lar", "list all remotes " REF_FILTERS)));
}

/* Only a refspec that names one tag moves it to what the caller chose. */
static void read_fetch(struct git_line *git)
{
	bool forced = HAS("f", "force");
	for (size_t i = 1; i < git->options.operands.count; i++) {
		const char *refspec = operand(git, i);
		git->rewrites |= strstr(refspec, ":refs/tags/") && !strchr(refspec, '*') &&
				 (*refspec == '+' || forced);
	}
}

static void read_reflog(struct git_line *git)
{
	reads_if(git, !among("expire delete drop", operand(git, 0)));
}

static void read_config(struct git_line *git)
{
	bool changes =
		HAS("e", "add replace-all unset unset-all rename-section remove-section edit") ||
		str_eq(operand(git, 0), "edit");
	reads_if(git, !changes && (git->options.operands.count < 2 ||
				   HAS("l", "list get-all get-regexp get-urlmatch get-colorbool")));
	size_t key = str_eq(operand(git, 0), "set");
	git->forces_blindly = git->effect != GIT_READS && git->options.operands.count > key + 1 &&
			      makes_pushes_force(operand(git, key), operand(git, key + 1));
}

static void read_remote(struct git_line *git)
{
	const struct flag *mirror = HAS(NULL, "mirror");
	git->forces_blindly = mirror && !str_eq(mirror->value.text, "fetch");
}

static void read_symbolic_ref(struct git_line *git)
{
	reads_if(git, git->options.operands.count < 2 && !HAS("d", "delete"));
}

static void read_apply(struct git_line *git)
{
	if (!HAS("3N", "index cached 3way intent-to-add"))
		git->effect = GIT_WRITES_FILES;
	reads_if(git, HAS(NULL, "check stat numstat summary") && !HAS(NULL, "apply"));
}

static void read_hash_object(struct git_line *git)
{
	reads_if(git, !HAS("w", NULL));
}

static void read_fsck(struct git_line *git)
{
	reads_if(git, !HAS(NULL, "lost-found"));
}

static const struct verb {
	const char *names;
	int effect;
	struct option_set valued;
	void (*read)(struct git_line *git);
	const char *reading; /* the subcommands that only read; `-` is for none given */
} verbs[] = {
	{ "status diff log show blame annotate shortlog describe rev-parse rev-list ls-files ls-tree "
	  "ls-remote cat-file merge-base show-ref for-each-ref name-rev whatchanged range-diff cherry "
	  "diff-tree diff-files diff-index show-branch count-objects check-ignore check-attr "
	  "check-mailmap check-ref-format verify-commit verify-tag verify-pack version help var "
	  "patch-id stripspace request-pull fast-export get-tar-commit-id column merge-tree",
	  .effect = GIT_READS, .valued = { "SGL", "grep author committer format" } },
	{ "grep", GIT_READS, .valued = { "efABCm", NULL } },
	{ "archive format-patch bugreport diagnose merge-file mailinfo mailsplit difftool "
	  "interpret-trailers checkout-index",
	  .effect = GIT_WRITES_FILES },
	{ "init clone", .effect = GIT_MAY_WRITE_METADATA },
	{ "add stage mv am gc prune prune-packed repack pack-refs update-index write-tree "
	  "commit-tree mktag mktree mergetool maintenance commit-graph fast-import replace subtree "
	  "read-tree reset rm",
	  .effect = GIT_WRITES_METADATA },
	{ "fetch", GIT_WRITES_METADATA, .read = read_fetch },
	{ "pull", GIT_WRITES_METADATA, { "sX", NULL }, .read = read_pull },
	{ "merge revert cherry-pick", GIT_WRITES_METADATA, .valued = { "mFsX", "message file" } },
	{ "push send-pack",
	  GIT_WRITES_METADATA,
	  { "o", "push-option repo receive-pack exec" },
	  .read = read_push },
	{ "commit",
	  GIT_WRITES_METADATA,
	  { "mFCct",
	    "message file author date reuse-message reedit-message fixup squash template trailer cleanup" },
	  .read = read_commit },
	{ "rebase", GIT_WRITES_METADATA, { "xsX", "exec onto strategy" }, .read = read_rebase },
	{ "filter-branch filter-repo", GIT_WRITES_METADATA, .read = read_filter },
	{ "tag",
	  GIT_WRITES_METADATA,
	  { "mFu", "message file local-user sort format cleanup" },
	  .read = read_tag },
	{ "update-ref", GIT_WRITES_METADATA, { "m", NULL }, .read = read_update_ref },
	{ "branch", GIT_WRITES_METADATA, { "u", "sort format" }, .read = read_branch },
	{ "clean", GIT_WRITES_FILES, .valued = { "e", "exclude" } },
	{ "checkout", GIT_WRITES_METADATA, .valued = { "bB", "orphan" } },
	{ "switch", GIT_WRITES_METADATA, .valued = { "cC", "create orphan" } },
	{ "restore", GIT_WRITES_METADATA, .valued = { "s", "source" } },
	{ "stash", GIT_WRITES_METADATA, { "m", "message" }, .reading = "list show" },
	{ "worktree", GIT_WRITES_METADATA, { "bB", "reason" }, .reading = "list" },
	{ "reflog", GIT_WRITES_METADATA, .read = read_reflog },
	{ "config",
	  GIT_WRITES_METADATA,
	  { "f", "file blob type default" },
	  read_config,
	  "get list" },
	{ "symbolic-ref", GIT_WRITES_METADATA, { "m", NULL }, .read = read_symbolic_ref },
	{ "apply", GIT_WRITES_METADATA, .read = read_apply },
	{ "hash-object", GIT_WRITES_METADATA, .read = read_hash_object },
	{ "fsck", GIT_WRITES_METADATA, .read = read_fsck },
	{ "remote", GIT_WRITES_METADATA, .read = read_remote, .reading = "- show get-url" },
	{ "submodule", GIT_WRITES_METADATA, .reading = "- status summary foreach" },
	{ "notes", GIT_WRITES_METADATA, { "m", "message ref" }, .reading = "- list show get-ref" },
	{ "bisect", GIT_WRITES_METADATA, .reading = "- log terms view visualize" },
	{ "sparse-checkout", GIT_WRITES_METADATA, .reading = "list check-rules" },
	{ "rerere", GIT_WRITES_METADATA, .reading = "status diff remaining" },
	{ "bundle", GIT_WRITES_FILES, .reading = "verify list-heads" },
	{ "lfs", GIT_WRITES_METADATA, .reading = "- ls-files status env version" },
};

bool git_is_verb(const char *word)
{
	return FIND_ROW(verbs, word);
}

/* Even for a dry run, Git locks the index or stores what it fetches, and a push runs its hook. */
static const struct dry_run {
	const char *verbs, *letter;
	int effect;
} dry_runs[] = {
	{ "clean prune prune-packed remote worktree notes reflog", "n", GIT_READS },
	{ "push send-pack", "n", GIT_WRITES_FILES },
	{ "add stage rm mv read-tree", "n", GIT_WRITES_METADATA },
	{ "commit fetch pull filter-repo", NULL, GIT_WRITES_METADATA },
};

static void read_dry_run(struct git_line *git, struct args words)
{
	const struct dry_run *r = FIND_ROW(dry_runs, git->verb);
	const struct flag *dry = r ? HAS(r->letter, "dry-run") : NULL;
	if (!dry || HAS(NULL, "no-dry-run") || (!dry->letter && !str_after(dry->name, "dry")))
		return;
	if (among("remote worktree notes reflog", git->verb) &&
	    !among("prune expire", operand(git, 0)))
		return;
	/* A word that is not known could be --no-dry-run, and must not lift a guard. */
	bool guarded = git->forces_blindly || git->rewrites;
	for (size_t i = 0; guarded && i < words.count; i++)
		if (words.items[i].splits || *words.items[i].text == *HOLE)
			return;
	*git = (struct git_line){ git->global, git->verb, git->options, r->effect, .dry = true };
}

/* As an option that takes a value, --force-create would have --force taken for its abbreviation. */
static struct args shorten_force_create(struct arena *a, struct args words)
{
	struct args shortened = { 0 };
	for (size_t i = 0; i < words.count; i++) {
		struct arg word = words.items[i];
		const char *value = strchr(word.text, '=');
		if (str_after(word.text, "--force-"))
			word.text = ARENA_FORMAT(a, "-C%s", value ? value + 1 : "");
		args_add(a, &shortened, word);
	}
	return shortened;
}

struct git_line git_line_read(struct arena *a, struct args args)
{
	struct git_line git = { .global = options_read(a, args, git_global_valued, true) };
	git.verb = options_operand(&git.global, 0);
	const struct verb *verb = FIND_ROW(verbs, git.verb);
	struct args rest = args_from(git.global.operands, 1);
	if (str_eq(git.verb, "switch"))
		rest = shorten_force_create(a, rest);
	git.options = options_read(a, rest, verb ? verb->valued : (struct option_set){ 0 }, false);
	bool helps = OPTION(&git.global, "h", "help") ||
		     (rest.count == 1 && among("-h --help", rest.items[0].text));
	if (!*git.verb || helps)
		return git;
	if (!verb) {
		git.effect = strchr(git.verb, *HOLE) ? GIT_WRITES_FILES : GIT_MAY_WRITE_METADATA;
		return git;
	}
	git.effect = verb->effect;
	if (verb->read)
		verb->read(&git);
	read_dry_run(&git, rest);
	reads_if(&git, among(verb->reading, git.options.operands.count ? operand(&git, 0) : "-"));
	if (git.effect == GIT_READS &&
	    OPTION(&git.options, "O", "output open-files-in-pager upload-pack"))
		git.effect = GIT_WRITES_FILES;
	return git;
}

char *git_line_directory(const struct git_line *git, const struct run *run)
{
	char *directory = xstrdup(run->place.directories[0]);
	EACH_OPTION (f, &git->global, "C", NULL)
		if (f->value.text && strnlen(directory, PATH_MAX) < PATH_MAX)
			free(TAKE(directory, path_clean(directory, f->value.text)));
	bool redirected =
		OPTION(&git->global, NULL, "git-dir") || args_match(run->assignments, "GIT_DIR=*");
	if (redirected || strchr(directory, *HOLE) || strlen(directory) >= PATH_MAX)
		*directory = 0;
	return directory;
}
