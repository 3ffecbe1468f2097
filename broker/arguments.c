/* Bubblewrap's command line. */
#include "broker/arguments.h"

#include "common/mem.h"

#include <inttypes.h>

#define ADD(argv, ...) strv_extend(argv, (char *const[]){ __VA_ARGS__, NULL })

static void add_mount(const struct setup *s, const struct mount *m, size_t *blanks,
		      struct strv *argv)
{
	switch (m->kind) {
	case MOUNT_READ_ONLY:
		ADD(argv, "--ro-bind", m->source, m->target);
		break;
	case MOUNT_WRITABLE:
	case MOUNT_PRIVATE:
	case MOUNT_CACHE:
		ADD(argv, "--bind", m->source, m->target);
		break;
	case MOUNT_SCRATCH:
		if (s->max_tmp_bytes) {
			ADD(argv, "--size");
			strv_push(argv, xformat("%" PRIu64, s->max_tmp_bytes));
		}
		ADD(argv, "--perms", "1777", "--tmpfs", m->target);
		break;
	case MOUNT_DEV:
		ADD(argv, "--dev", m->target);
		break;
	case MOUNT_PROC:
		ADD(argv, "--proc", m->target);
		break;
	case MOUNT_MASK:
		ADD(argv, "--tmpfs", m->target);
		break;
	case MOUNT_BLANK:
		ADD(argv, "--ro-bind-data");
		strv_push(argv, xformat("%zu", STAGE_FDS + (*blanks)++));
		ADD(argv, m->target);
		break;
	case MOUNT_BARRIER:
		/* Bind mounts are `nodev`, so this device does not open. */
		ADD(argv, "--ro-bind", "/dev/null", m->target);
		break;
	case MOUNT_HELD:
		/* Bubblewrap would follow the link. It is bound already, and comes with its root.
		 */
		break;
	default:
		/* In a directory that lasts, ground_prepare makes the link. */
		if (s->plan.mounts[m->parent].kind != MOUNT_PRIVATE)
			ADD(argv, "--symlink", m->source, m->target);
	}
}

size_t arguments_add(const struct setup *s, bool as_root, bool template, struct strv *argv)
{
	ADD(argv, "--unshare-user", "--unshare-pid", "--unshare-ipc");
	if (reach_is_private(s->reach))
		ADD(argv, "--unshare-net");
	/* Each copy of a template is a user namespace, and disables them for itself. It takes the
	 * host's name as that is then, not as it was when the template was built. */
	if (!template)
		ADD(argv, "--unshare-uts", "--disable-userns", "--assert-userns-disabled");
	ADD(argv, "--cap-drop", "ALL");
	if (template && as_root)
		ADD(argv, "--cap-add", "CAP_SETFCAP"); /* to map uid 0 */
	ADD(argv, "--die-with-parent", "--new-session", "--as-pid-1", "--chdir", "/");

	size_t blanks = 0;
	const struct mount *end = s->plan.mounts + s->plan.count;
	for (const struct mount *m = s->plan.mounts; m < end; m++) {
		/* A copy can mount its own /proc only over one of which no part is covered. */
		if (template && m->kind == MOUNT_PROC)
			ADD(argv, "--bind", m->target, m->target);
		else
			add_mount(s, m, &blanks, argv);
	}
	/* Masks stay writable until the mount points in them are made. Copies share /dev. Much of
	 * /proc, such as /proc/sys, asks a writer for uid 0 and for no capability. */
	for (const struct mount *m = s->plan.mounts; m < end; m++)
		if (m->kind == MOUNT_MASK ||
		    (template ? m->kind == MOUNT_DEV : m->kind == MOUNT_PROC && as_root))
			ADD(argv, "--remount-ro", m->target);
	return blanks;
}
