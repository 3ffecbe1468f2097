/* Bubblewrap's command line. */
#include "broker/linux/arguments.h"

#include "broker/linux/assembly.h"
#include "common/mem.h"

#include <inttypes.h>

#define ADD(argv, ...) strv_extend(argv, (char *const[]){ __VA_ARGS__, NULL })

/* Only for a host that cannot assemble the mounts: see enum namespace_support. */
static void add_mount(const struct setup *s, const struct mount *m, struct strv *texts,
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
		strv_push(argv, xformat("%zu", INIT_FDS + texts->count));
		strv_add(texts, m->source ?: "");
		ADD(argv, m->target);
		break;
	case MOUNT_BARRIER:
		/* Bind mounts are `nodev`, so this device does not open. */
		ADD(argv, "--ro-bind", "/dev/null", m->target);
		break;
	case MOUNT_HELD:
		/* Bubblewrap would follow the link. It is bound already, and comes along with the
		 * mount that it lies in. */
		break;
	default:
		/* In a directory that lasts, private_dirs_prepare makes the link. */
		if (s->plan.mounts[m->parent].kind != MOUNT_PRIVATE)
			ADD(argv, "--symlink", m->source, m->target);
	}
}

/* Of an assembled tree, bubblewrap takes the root, and what its own /dev would cover. */
static void add_assembled(const struct setup *s, const struct mount *m, struct strv *argv)
{
	AUTO(mem) char *source = xformat(ASSEMBLY_ROOT "%s", m->target);
	if (m != s->plan.mounts && s->plan.mounts[m->parent].kind != MOUNT_DEV)
		return;
	if (m->kind == MOUNT_LINK)
		ADD(argv, "--symlink", m->source, m->target);
	else
		ADD(argv, "--bind", source, m->target);
}

void arguments_add(const struct setup *s, struct build_mode how, struct strv *argv,
		   struct strv *texts)
{
	ADD(argv, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts");
	if (network_is_private(s->network))
		ADD(argv, "--unshare-net");
	ADD(argv, "--disable-userns", "--assert-userns-disabled", "--cap-drop", "ALL");
	ADD(argv, "--die-with-parent", "--new-session", "--as-pid-1", "--chdir", "/");

	const struct mount *end = s->plan.mounts + s->plan.count;
	for (const struct mount *m = s->plan.mounts; m < end; m++) {
		if (how.assembled && m->kind != MOUNT_DEV && m->kind != MOUNT_PROC)
			add_assembled(s, m, argv);
		else
			add_mount(s, m, texts, argv);
	}
	/* Masks stay writable until the mount points in them are made. Files in /dev would take
	 * memory that no limit counts. Much of /proc, such as /proc/sys, asks a writer for uid 0
	 * and for no capability. */
	for (const struct mount *m = s->plan.mounts; m < end; m++)
		if ((m->kind == MOUNT_MASK && !how.assembled) || m->kind == MOUNT_DEV ||
		    (m->kind == MOUNT_PROC && how.as_root))
			ADD(argv, "--remount-ro", m->target);
}
