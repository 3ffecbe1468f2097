/* Checking, from inside, that a sandbox's mounts are the planned ones. */
#include "broker/init/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

/* False unless the target is a mount point. Before Linux 5.8, statx cannot tell a mount point, so
 * that check passes. */
static bool identify_mount(const struct mount *m, struct object *out)
{
	struct statx st;
	if (statx(AT_FDCWD, m->target, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_TYPE, &st) < 0)
		return false;
	*out = (struct object){ makedev(st.stx_dev_major, st.stx_dev_minor), st.stx_ino };
	return S_ISLNK(st.stx_mode) == (m->kind == MOUNT_HELD) &&
	       !(st.stx_attributes_mask & ~st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static bool is_read_only(const char *path)
{
	struct statvfs st;
	return statvfs(path, &st) == 0 && st.f_flag & ST_RDONLY;
}

static bool is_as_planned(const struct mount *m, struct object found)
{
	if (mount_hides(m->kind))
		return !object_eq(found, m->object) && is_read_only(m->target);
	if (m->kind == MOUNT_READ_ONLY && !is_read_only(m->target))
		return false;
	bool is_bind = m->source && m->kind != MOUNT_CACHE;
	return !is_bind || !m->object.inode || object_eq(found, m->object);
}

bool view_verify(struct plan *plan, struct err *e)
{
	for (size_t i = 0; i < plan->count; i++) {
		struct mount *m = &plan->mounts[i];
		struct object found;
		if (m->kind == MOUNT_LINK)
			continue;
		if (!identify_mount(m, &found) || !is_as_planned(m, found))
			return fail(e, ERR_SANDBOX, 0,
				    "%s changed meanwhile; run the command again", m->target);
		m->object = found;
	}
	return true;
}

static bool is_watched(const struct mount *m)
{
	return (m->kind == MOUNT_READ_ONLY || m->kind == MOUNT_HELD || mount_hides(m->kind)) &&
	       !m->unwatched;
}

bool view_is_intact(const struct plan *plan, struct err *e)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct mount *m = &plan->mounts[i];
		struct object found;
		if (!is_watched(m))
			continue;
		errno = 0;
		if (identify_mount(m, &found) && object_eq(found, m->object))
			continue;
		/* The command has made a directory above it unsearchable, which leaves the mount in
		 * place. */
		if (errno == EACCES)
			continue;
		return fail(e, ERR_SANDBOX, 0,
			    "the sandbox stopped the command: %s was replaced or removed from "
			    "outside, and was no longer %s; run the command again",
			    m->target, mount_hides(m->kind) ? "hidden" : "protected");
	}
	return true;
}
