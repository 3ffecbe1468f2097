/* Finding bubblewrap, and deciding whether to trust it. */
#include "broker/linux/launcher.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <sys/xattr.h>

static const char *const locations[] = { "/usr/bin/bwrap", "/bin/bwrap" };

const char *launcher_fault(const struct stat *st, bool is_launcher, bool file_capabilities)
{
	if (st->st_uid != 0)
		return "is not owned by root";
	if (st->st_mode & (S_IWGRP | S_IWOTH))
		return "is group- or world-writable";
	if (!is_launcher)
		return S_ISDIR(st->st_mode) ? NULL : "is not a directory";
	if (!S_ISREG(st->st_mode))
		return "is not a regular file";
	if (st->st_mode & (S_ISUID | S_ISGID | S_ISVTX))
		return "has a setuid, setgid or sticky bit";
	if (file_capabilities)
		return "has file capabilities";
	return st->st_mode & S_IXUSR ? NULL : "is not executable";
}

/* A user namespace shows every owner that it does not map as this one. */
static bool is_unmapped(uid_t uid)
{
	AUTO(buf) struct buf overflow = { 0 };
	AUTO(buf) struct buf map = { 0 };
	struct err ignored;
	return file_read("/proc/sys/kernel/overflowuid", 64, &overflow, &ignored) &&
	       file_read("/proc/self/uid_map", 1 << 16, &map, &ignored) &&
	       uid == strtoul(buf_str(&overflow), NULL, 10) && !strstr(buf_str(&map), "4294967295");
}

static void distrust(struct probe *p, const char *path, const struct stat *st, const char *fault)
{
	p->error = xformat("bubblewrap at %s is untrusted: %s %s (uid %u, mode %04o)",
			   p->launcher.path, path, fault, st->st_uid, st->st_mode & ALLPERMS);
	if (st->st_uid != 0 && is_unmapped(st->st_uid))
		strv_push(
			&p->remedies,
			xformat("Zuno is running in a user namespace that shows the owner as the "
				"mapped uid %u (nobody), so it cannot prove that root owns the "
				"launcher. Run Zuno, and `zuno debug sandbox --check`, directly on "
				"the host, outside that namespace.",
				st->st_uid));
	else if (str_eq(path, p->launcher.path))
		strv_add(
			&p->remedies,
			"Find out what changed the launcher, then reinstall it (`sudo apt-get "
			"install --reinstall bubblewrap`). It must belong to root, with mode 0755, "
			"no setuid bit and no file capabilities.");
	else
		strv_push(&p->remedies,
			  xformat("Only root may be able to write %s. Find out what changed it, "
				  "then restore its owner (root) and mode (0755).",
				  path));
}

static bool trust_ancestors(struct probe *p, const char *path)
{
	AUTO(mem) char *above = path_parent(path);
	struct stat st = { 0 };
	const char *fault =
		stat(above, &st) < 0 ? "cannot be examined" : launcher_fault(&st, false, false);
	if (fault)
		distrust(p, above, &st, fault);
	return !fault && (str_eq(above, "/") || trust_ancestors(p, above));
}

static bool trust(struct probe *p, const char *location)
{
	struct stat st = { 0 };
	const char *path = p->launcher.path = realpath(location, NULL) ?: xstrdup(location);
	bool examined = stat(path, &st) == 0;
	p->launcher.uid = st.st_uid;
	p->launcher.gid = st.st_gid;
	p->launcher.mode = st.st_mode & ALLPERMS;
	p->launcher.device = st.st_dev;
	p->launcher.inode = st.st_ino;
	p->launcher.file_capabilities = getxattr(path, "security.capability", NULL, 0) >= 0 ||
					(errno != ENODATA && errno != ENOTSUP);
	const char *fault = examined ? launcher_fault(&st, true, p->launcher.file_capabilities)
				     : "cannot be examined";
	if (fault)
		distrust(p, path, &st, fault);
	return !fault && trust_ancestors(p, path) &&
	       (str_eq(path, location) || trust_ancestors(p, location));
}

enum probe_status launcher_find(struct probe *p)
{
	for (size_t i = 0; i < COUNT(locations); i++) {
		struct stat st;
		if (stat(locations[i], &st) == 0 || (errno != ENOENT && errno != ENOTDIR))
			return trust(p, locations[i]) ? PROBE_READY : PROBE_UNTRUSTED;
	}
	p->error = xstrdup("no trusted system bubblewrap executable was found");
	strv_add(&p->remedies, "Install bubblewrap 0.8.0 or newer as /usr/bin/bwrap: `sudo apt-get "
			       "install bubblewrap`, or your distribution's equivalent.");
	return PROBE_NOT_FOUND;
}

char *launcher_path(struct err *e)
{
	AUTO(probe) struct probe found = { 0 };
	if (launcher_find(&found) == PROBE_READY)
		return TAKE(found.launcher.path, NULL);
	err_set(e, ERR_SANDBOX, 0, "%s. %s", found.error, found.remedies.items[0]);
	return NULL;
}
