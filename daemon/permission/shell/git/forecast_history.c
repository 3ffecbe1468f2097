/* The forecast for Git commands that delete or move refs: would any commit be left without one? */
#include "daemon/permission/shell/git/forecast.h"

#define UNMERGED "commits that no other branch or tag holds"
#define ON_REMOTE "a remote's ref, with commits that the remote may hold nowhere else"

enum { DROPPED_MAX = 64, REMOTE_REFS_MAX = 2048 };

/* A commit of `revisions`, which end in the negated ones, that no ref among `holders` reaches. A
 * ref that the line has dropped holds nothing, and a remote's HEAD only repeats another ref. */
static const struct git_answer *find_orphan(const struct forecast *f, struct strv *revisions,
					    const char *holders)
{
	STRV_EACH (dropped, &f->earlier->dropped)
		strv_push(revisions, xformat("--exclude=%s", dropped));
	strv_extend(revisions,
		    (char *const *)WORDS("--exclude=refs/remotes/*/HEAD", holders, "--"));
	return ASK(revisions, "rev-list", "--max-count=1");
}

/* `kept` is a commit that stays reachable, or NULL. A missing `tip` has nothing to lose. */
static void judge_orphans(struct forecast *f, const char *ref, const char *tip, const char *kept)
{
	AUTO(strv) struct strv revisions = { 0 }, names = { 0 };
	strv_extend(&revisions, (char *const *)WORDS("--ignore-missing", tip, "--not", kept));
	const struct git_answer *orphans = find_orphan(f, &revisions, "--glob=refs/*");
	if (!orphans->ok)
		forecast_may_lose(f, UNMERGED);
	if (orphans->items.count)
		strv_add(&names, str_after(ref, "refs/heads/") ?: ref);
	forecast_loses(f, UNMERGED, &names);
}

static void note_dropped(struct forecast *f, const char *ref)
{
	struct strv *dropped = &f->earlier->dropped;
	strv_add_once(dropped, ref && dropped->count < DROPPED_MAX ? ref : "refs/*");
}

void history_replace(struct forecast *f, const char *ref, const char *revision)
{
	const struct strv *moved = &f->earlier->moved;
	bool detached = str_eq(ref, "HEAD");
	const char *tip = detached ? forecast_head(f) : ref;
	if (f->is_new || (ref && str_eq(revision, "HEAD") && str_eq(ref, forecast_branch(f))))
		return;
	note_dropped(f, ref);
	if (!tip || strv_has(moved, ref) || strv_has(moved, HOLE))
		forecast_may_lose(f, UNMERGED);
	else if (f->checks_losses)
		judge_orphans(f, ref, tip, forecast_commit(f, revision));
	forecast_move_ref(f, ref);
}

static const char *full_name(const struct forecast *f, const char *prefix, const char *name)
{
	return name && !strchr(name, '@') && *name != '-'
		       ? ARENA_FORMAT(f->arena, "%s%s", prefix, name)
		       : NULL;
}

void history_replace_branch(struct forecast *f, const char *name, const char *revision)
{
	history_replace(f, full_name(f, "refs/heads/", name), revision);
}

void history_leave_head(struct forecast *f, const char *commit)
{
	const char *head = forecast_head(f);
	if (!f->checks_losses || !str_eq(forecast_branch(f), "HEAD"))
		return;
	if (head && !f->earlier->committed)
		judge_orphans(f, "the detached HEAD", head, commit);
	else
		forecast_may_lose(f, UNMERGED);
}

void history_branch(struct forecast *f)
{
	size_t count = f->git->options.operands.count;
	bool forced = HAS("fDMC", "force") || f->git->options.unclear;
	if (HAS("r", "remotes") || HAS("u", "set-upstream-to unset-upstream edit-description"))
		return;
	/* Git itself refuses -d for a branch that is not merged. */
	if (HAS("dD", "delete")) {
		for (size_t i = 0; i < count; i++)
			if (forced)
				history_replace_branch(f, forecast_operand(f, i, NULL), NULL);
			else
				note_dropped(f, full_name(f, "refs/heads/",
							  forecast_operand(f, i, NULL)));
		return;
	}
	bool renames = HAS("mMcC", "move copy");
	const char *name = forecast_operand(f, renames && count > 1, NULL);
	const char *start = renames && count < 2 ? "HEAD" : forecast_operand(f, !renames, "HEAD");
	if (forced)
		history_replace_branch(f, name, start);
	else
		forecast_move_ref(f, full_name(f, "refs/heads/", name));
	if (renames)
		forecast_move_head(f, forecast_head(f), NULL);
}

void history_tag(struct forecast *f)
{
	const char *first = full_name(f, "refs/tags/", forecast_operand(f, 0, NULL));
	if (HAS("d", "delete"))
		for (size_t i = 0; i < f->git->options.operands.count; i++)
			history_replace(f, full_name(f, "refs/tags/", forecast_operand(f, i, NULL)),
					NULL);
	else if (HAS("f", "force"))
		history_replace(f, first, forecast_operand(f, 1, "HEAD"));
	else
		forecast_move_ref(f, first);
}

void history_update_ref(struct forecast *f)
{
	const char *ref = forecast_operand(f, 0, NULL), *branch = forecast_branch(f);
	ref = str_eq(ref, "HEAD") ? branch : ref;
	history_replace(f, ref, HAS("d", NULL) ? NULL : forecast_operand(f, 1, NULL));
	/* The files stay as they are, under another HEAD. */
	if (!ref || !branch || str_eq(ref, branch)) {
		f->earlier->work_exposed = true;
		forecast_move_head(f, NULL, branch);
	}
}

/* Only a forced fetch into the user's own refs can drop their commits. */
void history_fetch(struct forecast *f)
{
	for (size_t i = 1; i < f->git->options.operands.count; i++) {
		const char *refspec = options_operand(&f->git->options, i);
		const char *colon = strchr(refspec, ':');
		if (!colon || !colon[1] || among_patterns(":refs/remotes/* :remotes/*", colon))
			continue;
		const char *prefix = str_after(colon, ":refs/") ? "" : "refs/heads/";
		const char *ref = strpbrk(colon, "*" HOLE) ? NULL : full_name(f, prefix, colon + 1);
		if (*refspec == '+' || HAS("f", "force"))
			history_replace(f, ref, NULL);
		else
			forecast_move_ref(f, ref);
	}
}

static bool is_deleted_on_remote(const struct forecast *f, const char *ref)
{
	STRV_EACH (name, &f->earlier->deleted_on_remote)
		if (str_eq(ref, name) || str_ends(ref, ARENA_FORMAT(f->arena, "/%s", name)))
			return true;
	return false;
}

/* A remote's refs, as lines of `ID<TAB>REF`; NULL if they cannot be told. Only a remote on this
 * machine can be asked. Any other is judged by its remote-tracking refs, which must then show every
 * ref that is deleted. What was pushed to it since the last fetch is also where it came from. */
static const struct strv *remote_refs(const struct forecast *f, const char *remote)
{
	static const char as_on_remote[] = "--format=%(if)%(symref)%(then)%(else)"
					   "%(objectname)%09refs/heads/%(refname:lstrip=3)%(end)";
	const struct strv *urls = &ASK(NULL, "remote", "get-url", "--push", "--all", remote)->items;
	if (urls->count > 1)
		return NULL;
	const struct git_answer *refs =
		ASK(NULL, "ls-remote", "--refs", "--upload-pack=git-upload-pack", "--",
		    urls->count ? urls->items[0] : remote);
	if (refs->ok)
		return &refs->items;
	const char *tracking = ARENA_FORMAT(f->arena, "refs/remotes/%s/", remote);
	refs = ASK(NULL, "for-each-ref", as_on_remote, tracking);
	const char *all = arena_take(f->arena, strv_join(&refs->items, "\n"));
	all = ARENA_FORMAT(f->arena, "%s\n", all);
	STRV_EACH (name, &f->earlier->deleted_on_remote)
		if (!strstr(all, ARENA_FORMAT(f->arena, "\trefs/heads/%s\n", name)))
			return NULL;
	return refs->ok ? &refs->items : NULL;
}

/* Whether all that the deleted refs hold is merged: into another of the remote's refs, or into a
 * local branch. The local branch of the same name does not count, since it is usually the next to
 * be deleted. */
static bool deleted_refs_are_merged(const struct forecast *f, const struct strv *refs)
{
	AUTO(strv) struct strv rest = { 0 }, kept = { 0 };
	STRV_EACH (line, refs) {
		size_t size = strspn(line, "0123456789abcdef");
		bool goes = is_deleted_on_remote(f, line + size + (line[size] != 0));
		if (goes || kept.count < REMOTE_REFS_MAX)
			strv_push(goes ? &rest : &kept, xstrndup(line, size));
	}
	if (!rest.count)
		return true;
	/* A deleted commit that was never fetched comes before --ignore-missing, and so fails. */
	strv_extend(&rest, (char *const *)WORDS("--ignore-missing", "--not"));
	strv_extend(&rest, kept.items);
	STRV_EACH (name, &f->earlier->deleted_on_remote)
		strv_push(&rest, xformat("--exclude=refs/heads/%s", name));
	const struct git_answer *orphans = find_orphan(f, &rest, "--glob=refs/heads/*");
	return orphans->ok && !orphans->items.count;
}

void history_push(struct forecast *f)
{
	struct strv *names = &f->earlier->deleted_on_remote;
	bool deletes = HAS(NULL, "prune"), told = !deletes;
	for (size_t i = 1; i < f->git->options.operands.count; i++) {
		const char *refspec = options_operand(&f->git->options, i);
		const char *name = HAS("d", "delete") ? refspec : str_after(refspec, ":");
		if (!name || !*name)
			continue;
		deletes = true;
		told = told && forecast_operand(f, i, NULL) && names->count < DROPPED_MAX;
		name = str_after(name, "refs/heads/") ?: name;
		if (told)
			strv_add(names, name);
		note_dropped(f, ARENA_FORMAT(f->arena, "refs/remotes/*/%s", name));
	}
	if (!deletes || !f->checks_losses)
		return;
	const char *remote = told ? forecast_operand(f, 0, NULL) : NULL;
	const struct strv *refs = remote ? remote_refs(f, remote) : NULL;
	if (!refs || !deleted_refs_are_merged(f, refs))
		forecast_may_lose(f, ON_REMOTE);
}

void history_reflog(struct forecast *f)
{
	forecast_may_lose(f, "the record from which lost commits are recovered");
}
