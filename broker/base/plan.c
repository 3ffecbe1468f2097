/* The mount plan: which mounts give a command the view that a policy describes. */
#include "broker/base/plan.h"

#include "common/mem.h"
#include "common/path.h"

#define NO_MOUNT MOUNT_KINDS

/* With `/` before every other byte, all that lies below a directory directly follows it. */
static int rank(unsigned char c)
{
	return c == '/' ? 1 : c ? c + 1 : 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	size_t at = 0;
	while (a->path[at] && a->path[at] == b->path[at])
		at++;
	return rank(a->path[at]) - rank(b->path[at]) ?: (int)a->roles - (int)b->roles;
}

/* Joins the places from *index on that share a path, and steps past them. Strings are borrowed. */
static struct place merge(const struct places *places, size_t *index)
{
	struct place merged = places->items[*index];
	while (++*index < places->count && str_eq(places->items[*index].path, merged.path)) {
		const struct place *next = &places->items[*index];
		merged.roles |= next->roles;
		if (next->roles & ROLE_TEMPORARY && merged.roles & (ROLE_CACHE | ROLE_ALIAS))
			merged.source = NULL;
		merged.source = next->source ?: merged.source;
		merged.text = next->text ?: merged.text;
		if (!merged.object.inode)
			merged.object = next->object;
	}
	return merged;
}

static size_t enclosing(const struct plan *plan, const char *path)
{
	size_t index = plan->count - 1;
	while (index && !path_within(path, plan->mounts[index].target))
		index = plan->mounts[index].parent;
	return index;
}

static bool shows_host(enum mount_kind kind)
{
	return kind == MOUNT_READ_ONLY || kind == MOUNT_WRITABLE || kind == MOUNT_CACHE;
}

/* Tools expect to read their files in a home directory, so those are left empty. In a project an
 * empty file would be taken for the truth, and Git would commit it. */
static enum mount_kind hide(const struct place *p, bool in_project)
{
	return p->directory ? MOUNT_MASK : in_project ? MOUNT_BARRIER : MOUNT_BLANK;
}

/* What p needs, given the kind of mount that it lies in. */
static enum mount_kind decide(const struct place *p, enum mount_kind around, bool in_workspace)
{
	bool asked_for = p->roles & (ROLE_WRITABLE | ROLE_EXPOSED | ROLE_WORKSPACE);
	bool visible = shows_host(around);
	if (p->roles & ROLE_PROC)
		return MOUNT_PROC;
	if (p->roles & ROLE_DEV)
		return MOUNT_DEV;
	if (around == MOUNT_PROC)
		return NO_MOUNT;
	if (p->roles & ROLE_HELD_LINK && around == MOUNT_WRITABLE)
		return MOUNT_HELD;
	if (p->roles & ROLE_TEMPORARY && !asked_for)
		return p->source ? MOUNT_PRIVATE : MOUNT_SCRATCH;
	if (p->roles & ROLE_HIDDEN || (p->roles & ROLE_GONE && around == MOUNT_CACHE))
		return visible ? hide(p, in_workspace || (around == MOUNT_WRITABLE && !p->text))
			       : NO_MOUNT;
	if (p->roles & ROLE_PROTECTED && (visible || asked_for))
		return around == MOUNT_READ_ONLY ? NO_MOUNT : MOUNT_READ_ONLY;
	if (p->roles & ROLE_WRITABLE)
		return MOUNT_WRITABLE;
	if (asked_for && around == MOUNT_CACHE)
		return MOUNT_READ_ONLY;
	if (p->roles & ROLE_CACHE && !(p->roles & ROLE_WORKSPACE) && around != MOUNT_MASK &&
	    around != MOUNT_WRITABLE && around != MOUNT_CACHE)
		return MOUNT_CACHE;
	if (asked_for && !visible)
		return MOUNT_READ_ONLY;
	if (p->roles & ROLE_ALIAS && !visible)
		return MOUNT_LINK;
	return NO_MOUNT;
}

/* A mount point cannot be renamed, but a directory above it can, which would leave its name free
 * for another file. So each directory between `parent` and `path` is bound onto itself. */
static size_t pin_ancestors(struct plan *plan, size_t parent, const char *path)
{
	for (;;) {
		const struct mount around = plan->mounts[parent];
		const char *below = path_within(path, around.target);
		const char *end = strchr(below, '/');
		if (!end || !mount_persists(around.kind))
			return parent;
		AUTO(mem) char *name = xstrndup(below, end - below);
		*PUSH(plan->mounts, plan->count) = (struct mount){
			.kind = around.kind,
			.target = path_join(around.target, name),
			.source = path_join(around.source, name),
			.directory = true,
			.pin = true,
			.parent = parent,
		};
		parent = plan->count - 1;
	}
}

static void add_mount(struct plan *plan, size_t parent, enum mount_kind kind, const struct place *p)
{
	bool from_host = kind == MOUNT_READ_ONLY || kind == MOUNT_WRITABLE || kind == MOUNT_HELD;
	bool stand_in = kind == MOUNT_PRIVATE || kind == MOUNT_CACHE || kind == MOUNT_LINK;
	if (plan->count && kind != MOUNT_LINK)
		parent = pin_ancestors(plan, parent, p->path);
	*PUSH(plan->mounts, plan->count) = (struct mount){
		.kind = kind,
		.target = xstrdup(p->path),
		.source = xstrdup(from_host		? p->path
				  : stand_in		? p->source
				  : kind == MOUNT_BLANK ? p->text
							: NULL),
		.directory = p->directory,
		.unwatched = p->roles & ROLE_UNWATCHED,
		.object = p->object,
		.parent = parent,
	};
}

/* An alias cannot be a link if something must be mounted below it. Other aliases there do not
 * count, since they are reached through the link. */
static bool holds_more_than_aliases(const struct places *places, size_t index, const char *path)
{
	for (; index < places->count && path_within(places->items[index].path, path); index++)
		if (places->items[index].roles != ROLE_ALIAS)
			return true;
	return false;
}

void plan_make(struct places *places, struct plan *out)
{
	if (places->count)
		qsort(places->items, places->count, sizeof(*places->items), compare_places);
	size_t index = 0;
	struct place root = { .path = "/", .directory = true };
	if (places->count && str_eq(places->items[0].path, "/"))
		root = merge(places, &index);
	bool writable = (root.roles & (ROLE_WRITABLE | ROLE_PROTECTED)) == ROLE_WRITABLE;
	*out = (struct plan){ 0 };
	add_mount(out, 0, writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY, &root);

	const char *workspace = NULL;
	while (index < places->count) {
		struct place p = merge(places, &index);
		size_t parent = enclosing(out, p.path);
		enum mount_kind around = out->mounts[parent].kind;
		enum mount_kind kind =
			decide(&p, around, workspace && path_within(p.path, workspace));
		bool has_content = holds_more_than_aliases(places, index, p.path);
		if (p.roles & ROLE_WORKSPACE)
			workspace = p.path;
		if (kind != NO_MOUNT && around != MOUNT_LINK &&
		    !(kind == MOUNT_LINK && has_content))
			add_mount(out, parent, kind, &p);
	}
}

void drop_plan(struct plan *p)
{
	for (size_t i = 0; i < p->count; i++) {
		free(p->mounts[i].target);
		free(p->mounts[i].source);
	}
	free(p->mounts);
	*p = (struct plan){ 0 };
}

void drop_places(struct places *p)
{
	for (size_t i = 0; i < p->count; i++) {
		free(p->items[i].path);
		free(p->items[i].source);
	}
	free(p->items);
	*p = (struct places){ 0 };
}
