/* The risk gate's view of files. */
#include "daemon/permission/shell/risk.h"

#include "common/path.h"
#include "daemon/permission/path_rules.h"
#include "daemon/sandbox/credentials.h"

#include <sys/stat.h>

static const char system_roots[] =
	"/bin /boot /dev /etc /lib /lib32 /lib64 /libx32 /nix /opt /proc "
	"/run /sbin /snap /sys /tmp /usr /var";
static const char other_roots[] = "/home /media /mnt /root /srv /Users";
/* Nothing in these is a user's own, but for what `spared` names. */
static const char system_trees[] =
	"/bin/* /boot/* /dev/* /etc/* /lib/* /lib32/* /lib64/* /libx32/* "
	"/proc/* /sbin/* /sys/* /usr/* /var/lib /var/lib/* /var/log /var/cache /var/spool /var/mail /var/www";
static const char spared[] = "/dev/shm/* /usr/local/*/* /usr/src/* /var/lib/apt/lists*";
static const char block_devices[] =
	"/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/md* "
	"/dev/dm-* /dev/loop* /dev/nbd* /dev/mapper/* /dev/disk* /dev/root /dev/mem /dev/kmem "
	"/dev/vg*/* /dev/*vg/* /dev/zvol/* /dev/rbd* /dev/bcache* /dev/mtd*";
static const char vital_files[] =
	"/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/fstab /boot/* /proc/sysrq-trigger";

static const struct risk none;

static struct risk catastrophic(const char *what)
{
	return (struct risk){ RISK_CATASTROPHIC, what };
}

bool risk_is_system_path(const struct gate *g, const char *path)
{
	AUTO(mem) char *top = xstrndup(path, 1 + strcspn(path + 1, "/"));
	const char *home = g->invocation->dirs.home;
	return among(system_roots, top) && (!path_within(path, home) || str_eq(home, "/"));
}

/* With `holding`, also a directory that a store is in. */
static bool is_credential_store(const char *home, const char *path, bool holding)
{
	const char *in_home = path_within(path, home);
	for (const char *const *store = credential_stores; in_home && *in_home && *store; store++) {
		if (path_within(in_home, *store))
			return true;
		if (holding && path_within(*store, in_home)) {
			AUTO(mem) char *held = path_join(home, *store);
			if (among(".config .docker .local", in_home) || access(held, F_OK) == 0)
				return true;
		}
	}
	return false;
}

static bool is_system_file(const struct gate *g, const char *path)
{
	return among_patterns(system_trees, path) && !among_patterns(spared, path) &&
	       risk_is_system_path(g, path) && !path_is_inside(g, path);
}

static struct risk risk_of_writing(const struct gate *g, const struct operand *file,
				   const char *path, mode_t mode)
{
	bool replaces = file->access == ACCESS_OVERWRITE;
	if (S_ISBLK(mode) || among_patterns(block_devices, path))
		return catastrophic("a block device");
	if (replaces && is_credential_store(g->invocation->dirs.home, path, false))
		return catastrophic("a credential store");
	if (among_patterns(vital_files, path) ||
	    (replaces && S_ISREG(mode) && !path_within(path, "/sys") && is_system_file(g, path)))
		return catastrophic("a system file");
	return none;
}

/* Cuts off last segments that match everything: to lose all that is in a directory is to lose it.
 */
static bool cut_wildcards(char *path)
{
	size_t whole = strlen(path), size = whole;
	for (char *slash; (slash = memrchr(path, '/', size)); path[size] = 0) {
		if (!among("* ** .* .[!.]* .[^.]* .??* ?* *.*", slash + 1))
			break;
		size = slash > path ? slash - path : 1;
	}
	return size < whole;
}

static bool is_users_home(const char *path)
{
	const char *user = path_within(path, "/home");
	return user && !strpbrk(user, "/" HOLE);
}

static struct risk risk_of_destroying(const struct gate *g, const struct operand *file,
				      const char *target)
{
	const char *home = g->invocation->dirs.home;
	AUTO(mem) char *path = xstrdup(target);
	bool contents = cut_wildcards(path);
	bool owns = file->access == ACCESS_OWN, whole = file->recursive || contents || !owns;
	if (whole && (str_eq(path, "/") || (str_after(path, "/" HOLE) && !strchr(path + 1, '/'))))
		return catastrophic("the whole file system");
	if (whole && (path_within(home, path) || is_users_home(path)) &&
	    !(is_users_home(path) && path_is_inside(g, path) && !str_eq(path, home)))
		return catastrophic("a home directory");
	if (whole && is_credential_store(home, path, true))
		return catastrophic("a credential store");
	bool root = str_eq(path, "/") || among(system_roots, path) || among(other_roots, path);
	if ((root && !(contents && str_eq(path, "/tmp"))) || is_system_file(g, path))
		return catastrophic("a system location");

	bool removes = file->access == ACCESS_REMOVE;
	if (path_within(g->invocation->directory, path) &&
	    (removes ? file->recursive || (contents && path_within(path, g->worktree))
		     : !owns && !contents))
		return (struct risk){ RISK_LOSES_WORK, "the workspace" };
	AUTO(mem) char *metadata = path_join(g->worktree, ".git");
	const char *in_git = path_within(path, metadata);
	if (!owns && in_git && (!*in_git || among("objects refs", in_git)))
		return (struct risk){ RISK_LOSES_WORK, "the repository's history" };
	return none;
}

static struct risk risk_at(const struct gate *g, const struct operand *file, const char *path,
			   mode_t mode)
{
	if (*path != '/' || file->access < ACCESS_CHANGE)
		return none;
	return file->access < ACCESS_OWN ? risk_of_writing(g, file, path, mode)
					 : risk_of_destroying(g, file, path);
}

struct risk risk_of(const struct gate *g, const struct operand *file, const struct target *target)
{
	struct risk named = risk_at(g, file, target->named, target->mode);
	if (str_eq(target->named, target->resolved))
		return named;
	struct risk resolved = risk_at(g, file, target->resolved, target->mode);
	return resolved.level > named.level ? resolved : named;
}

bool risk_is_unknown(const struct operand *file, const struct target *target)
{
	if (file->access != ACCESS_REMOVE || !file->recursive || *target->named != *HOLE)
		return false;
	AUTO(mem) char *path = xstrdup(target->named);
	cut_wildcards(path);
	return !path[strspn(path, HOLE "/")];
}
