/* Writing a file under a temporary name and renaming it into place. */
#include "common/draft.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/xattr.h>

static bool copy_extended_attributes(int from, int to)
{
	static const char acl[] = "system.posix_acl_access";
	if (fgetxattr(to, acl, NULL, 0) > 0 && fremovexattr(to, acl) < 0) /* an inherited one */
		return false;
	ssize_t size = flistxattr(from, NULL, 0);
	if (size <= 0)
		return size == 0 || errno == ENOTSUP;
	AUTO(mem) char *names = xalloc(size + 1), *value = xalloc(XATTR_SIZE_MAX);
	size = flistxattr(from, names, size);
	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1) {
		ssize_t length = fgetxattr(from, name, value, XATTR_SIZE_MAX);
		if (length < 0 || fsetxattr(to, name, value, length, 0) < 0)
			return false;
	}
	return size >= 0;
}

/* Copies all that it can, and says whether that was everything. */
static bool copy_attributes(int from, int to)
{
	struct stat st;
	if (fstat(from, &st) < 0)
		return false;
	bool owned = fchown(to, st.st_uid, st.st_gid) == 0;
	bool extended = copy_extended_attributes(from, to);
	return fchmod(to, st.st_mode & (owned ? ALLPERMS : ACCESSPERMS)) == 0 && owned && extended;
}

static bool fill(int fd, const struct draft_content *c, int model)
{
	if (!file_write_all(fd, c->data, c->size))
		return false;
	bool exact = model < 0 || copy_attributes(model, fd);
	exact &= !c->mode || fchmod(fd, c->mode & ALLPERMS) == 0;
	if (c->written.tv_sec || c->written.tv_nsec)
		futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, c->written });
	/* After a loss of power, a rename may have reached the disk before the data did. */
	return (exact || !c->exact) && (c->unsynced || file_sync(fd));
}

bool draft_write(int directory, const char *draft, const struct draft_content *c, int model)
{
	if (S_ISLNK(c->mode))
		return symlinkat(c->data, directory, draft) == 0;
	AUTO(fd) int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	if (fill(fd, c, model) && close(TAKE(fd, -1)) == 0)
		return true;
	int cause = errno;
	unlinkat(directory, draft, 0);
	errno = cause;
	return false;
}

static bool rename_in(int directory, const char *from, const char *to)
{
	return renameat(directory, from, directory, to) == 0;
}

bool draft_place(int directory, const char *draft, const char *name, enum draft_placing how)
{
	if (how == DRAFT_REPLACE)
		return rename_in(directory, draft, name);
	unsigned flag = how == DRAFT_CREATE ? RENAME_NOREPLACE : RENAME_EXCHANGE;
	if (renameat2(directory, draft, directory, name, flag) == 0)
		return true;
	/* NFS knows neither flag, and takes several steps. */
	if (how == DRAFT_EXCHANGE) {
		struct id spare = id_new("zuno");
		return rename_in(directory, name, spare.text) &&
		       rename_in(directory, draft, name) && rename_in(directory, spare.text, draft);
	}
	if (errno != EINVAL)
		return false;
	bool absent = faccessat(directory, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
	errno = EEXIST;
	return absent && rename_in(directory, draft, name);
}
