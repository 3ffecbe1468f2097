/* Authorized paths: judging one, and holding it by directory handles. */
#include "daemon/files/pinned.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/handles.h"
#include "daemon/files/path_walk.h"
#include "daemon/permission/path_rules.h"
#include "daemon/permission/verdict.h"
#include "daemon/sandbox/policy.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

/* A clause to follow the path, if no file tool may so much as look at it; otherwise NULL. */
static const char *why_unseen(const struct pinned *p, const char *path, const char *real)
{
	STRV_EACH (directory, &p->authority->policy.own)
		if (path_within(path, directory))
			return "is in one of Zuno's own directories, which file tools never open";
	if (path_within(path, "/proc"))
		return "is in procfs, which file tools never open";
	if (path_within(path, "/dev") && !path_is_inside(&p->authority->gate, path))
		return "is among the host's devices, which file tools never open";
	struct path_access allowed = policy_access(&p->authority->policy, real);
	return allowed.kind == PATH_HIDDEN ? allowed.why : NULL;
}

/* With no OS sandbox, a command may write outside the workspace once external_directory admits it,
 * and so may a file tool. Protected paths hold either way. */
static const char *why_unwritable(const struct pinned *p)
{
	struct path_access allowed = policy_access(&p->authority->policy, p->real);
	bool open = allowed.kind == PATH_WRITABLE ||
		    (allowed.kind == PATH_OUTSIDE && p->authority->gate.native);
	return open ? NULL : allowed.why;
}

static void judge(const struct pinned *p, const char *spelled, enum pin_use use,
		  const char *permission, struct verdict *v)
{
	const struct gate *g = &p->authority->gate;
	if (use != PIN_PUBLISH)
		(p->is_private ? gate_judge_file : gate_judge_path)(
			g, permission, spelled, p->path,
			use == PIN_BROWSE && !S_ISREG(p->st.st_mode), use == PIN_WRITE, v);
	const char *why = why_unseen(p, p->path, p->real);
	if (!why && use == PIN_WRITE)
		why = why_unwritable(p);
	if (!why || v->action == ACTION_DENY)
		return;
	AUTO(mem) char *sentence = xformat("It %s. No approval changes that.", why);
	verdict_add(v, g, &(struct finding){ ACTION_DENY, permission, p->path, .why = sentence });
}

/* The session's /tmp lies in Zuno's own directory, where no agent can plant a link. */
static int open_root(const struct pinned *p, const char **below)
{
	const char *root = p->is_private ? p->authority->policy.confinement.tmp : "/";
	*below = path_within(p->real, root);
	int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct err ignored;
	if (fd < 0 && errno == ENOENT && file_make_dirs(root, 0700, &ignored))
		fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd;
}

/* The path has no links, so any that is met is new, and stops the descent. What is missing may yet
 * be made, and the last segment may be a file. */
static void descend(struct pinned *p, int start, const char *path, enum pin_use use)
{
	struct held_path d = hold_deepest(start, path, use == PIN_BROWSE);
	bool nested = strchr(d.rest, '/');
	p->rest = xstrdup(d.rest);
	p->directory = d.directory;
	p->problem = d.directory < 0 || (nested && d.problem != ENOENT) ? d.problem : 0;
	if (p->problem)
		drop_fd(&p->directory);
	if (p->problem || nested ||
	    fstatat(p->directory, d.rest, &p->st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
		p->st.st_mode = 0;
}

static void hold(struct pinned *p, enum pin_use use)
{
	const char *rest;
	AUTO(fd) int root = open_root(p, &rest);
	int cause = errno;
	descend(p, root, rest, use);
	p->problem = root < 0 ? cause : p->problem;
}

static void locate(struct pinned *p, const char *spelled, enum pin_use use, bool host_view)
{
	struct path_walk w = { .authority = p->authority, .host_view = host_view };
	path_walk(&w, spelled);
	p->path = w.path;
	p->refusal = w.refusal;
	p->through_link = w.through_link;
	p->real = path_walk_private(&w, w.path);
	p->is_private = p->real;
	p->real = p->real ?: xstrdup(p->path);
	if (w.refusal || why_unseen(p, p->path, p->real))
		p->problem = EACCES;
	else
		hold(p, use);
}

static void unlocate(struct pinned *p)
{
	free(p->path);
	free(p->real);
	free(p->rest);
	free(p->refusal);
	drop_fd(&p->directory);
	*p = (struct pinned){ .authority = p->authority, .directory = -1 };
}

/* Whether a path that the session's private /tmp lacks is to be looked for in the host's: so it is
 * for a read, and for a link among the user's files, which was made outside the sandbox. */
static bool means_the_hosts(const struct pinned *p, enum pin_use use)
{
	return p->is_private && !p->st.st_mode && !p->problem &&
	       (use == PIN_READ || p->through_link);
}

static bool refuse(const struct pinned *p, struct err *e)
{
	return fail(e, ERR_DENIED, 0, "%s", p->refusal);
}

/* A write would make the missing directories, the workspace among them. */
static bool lacks_workspace(const struct pinned *p)
{
	const char *inside = path_within(p->path, p->authority->invocation->directory);
	return inside && *inside && !p->problem && !p->is_private &&
	       strlen(p->rest) > strlen(inside);
}

bool pinned_new(const struct authority *a, const char *spelled, enum pin_use use,
		const char *permission, struct verdict *v, struct pinned **out, struct err *e)
{
	struct pinned *p = *out = NEW(struct pinned);
	*p = (struct pinned){ .authority = a, .directory = -1 };
	if (!*spelled || strlen(spelled) >= PATH_MAX)
		return fail(e, ERR_INVALID, 0, "a path must have 1 to %d bytes", PATH_MAX - 1);
	if (use >= PIN_WRITE && str_ends(spelled, "/"))
		return fail(e, ERR_INVALID, 0, "%s ends in `/`, so it names no file", spelled);
	locate(p, spelled, use, false);
	if (means_the_hosts(p, use)) {
		unlocate(p);
		locate(p, spelled, use, true);
	}
	return pinned_judge(p, a, spelled, use, permission, v, e);
}

bool pinned_judge(struct pinned *p, const struct authority *a, const char *spelled,
		  enum pin_use use, const char *permission, struct verdict *v, struct err *e)
{
	p->authority = a;
	if (p->is_private && !a->policy.confinement.tmp)
		return fail(e, ERR_CONFLICT, 0,
			    "the session lost its private /tmp while the call waited; try again");
	judge(p, spelled, use, permission, v);
	if (v->action == ACTION_DENY)
		return true;
	if (lacks_workspace(p))
		return fail(e, ERR_NOT_FOUND, 0, "the workspace %s no longer exists",
			    a->invocation->directory);
	if (use == PIN_PUBLISH && p->through_link)
		return fail(e, ERR_DENIED, 0, "%s is a symbolic link", spelled);
	/* What lies outside is not told of until that is approved. */
	return !p->refusal || !(p->is_private || path_is_inside(&a->gate, p->path)) || refuse(p, e);
}

void pinned_free(struct pinned *p)
{
	if (!p)
		return;
	unlocate(p);
	free(p);
}

void pinned_judge_content(const struct pinned *p, const char *spelled, struct verdict *v)
{
	gate_judge_file(&p->authority->gate, "read", spelled, p->path, false, false, v);
}

const char *pinned_title(const struct pinned *p)
{
	const char *inside = path_within(p->path, p->authority->invocation->directory);
	return !inside ? p->path : *inside ? inside : ".";
}

bool pinned_missing(const struct pinned *p, struct err *e)
{
	return fail(e, ERR_NOT_FOUND, 0, "%s does not exist%s", p->path,
		    p->is_private ? " in this session's private /tmp" : "");
}

static bool cannot_open(const struct pinned *p, int cause, struct err *e)
{
	if (p->refusal)
		return refuse(p, e);
	if (cause == ELOOP)
		return fail(e, ERR_CONFLICT, 0, "%s became a symbolic link after it was authorized",
			    p->path);
	return cause == ENOENT ? pinned_missing(p, e)
			       : fail(e, ERR_IO, cause, "cannot open %s", p->path);
}

/* Procfs may be mounted anywhere. */
static bool check_not_procfs(const struct pinned *p, int fd, struct err *e)
{
	struct statfs fs;
	return (fstatfs(fd, &fs) == 0 && fs.f_type != PROC_SUPER_MAGIC) ||
	       fail(e, ERR_DENIED, 0, "%s is in procfs, which file tools never open", p->path);
}

static bool check_regular(const struct pinned *p, const struct stat *st, struct err *e)
{
	if (S_ISLNK(st->st_mode))
		return cannot_open(p, ELOOP, e);
	if (S_ISDIR(st->st_mode))
		return fail(e, ERR_INVALID, 0, "%s is a directory; `list` shows what it holds",
			    p->path);
	if (!S_ISREG(st->st_mode))
		return fail(e, ERR_INVALID, 0,
			    "%s is not a regular file, but a FIFO, a socket or a device", p->path);
	return !is_locked_by_daemon(st) ||
	       fail(e, ERR_DENIED, 0, "%s is another name for one of Zuno's own files", p->path);
}

bool pinned_open(const struct pinned *p, int access, int *fd, struct stat *st, struct err *e)
{
	if (p->problem || strchr(p->rest, '/'))
		return cannot_open(p, p->problem ?: ENOENT, e);
	/* Looking first keeps a device from being opened at all; looking again closes the race. */
	if (fstatat(p->directory, p->rest, st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
		return cannot_open(p, errno, e);
	if (!check_regular(p, st, e))
		return false;
	AUTO(fd) int file = open_seen_file(p->directory, p->rest, access);
	if (file < 0 || fstat(file, st) < 0)
		return cannot_open(p, errno, e);
	if (!check_regular(p, st, e) || !check_not_procfs(p, file, e))
		return false;
	*fd = TAKE(file, -1);
	return true;
}

bool pinned_open_directory(const struct pinned *p, int *fd, struct err *e)
{
	if (p->problem || *p->rest)
		return cannot_open(p, p->problem ?: p->st.st_mode ? ENOTDIR : ENOENT, e);
	AUTO(fd) int directory = openat(p->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return cannot_open(p, errno, e);
	if (!check_not_procfs(p, directory, e))
		return false;
	*fd = TAKE(directory, -1);
	return true;
}

bool pinned_check_same(const struct pinned *p, const struct stat *st, struct err *e)
{
	return (p->st.st_mode && file_is_same(st, &p->st)) ||
	       fail(e, ERR_CONFLICT, 0, "%s was replaced after it was authorized; try again",
		    p->path);
}

bool pinned_check_name(const struct pinned *p, struct err *e)
{
	if (p->problem || !p->st.st_mode)
		return cannot_open(p, p->problem ?: ENOENT, e);
	struct pinned now = *p;
	hold(&now, PIN_BROWSE);
	free(now.rest);
	drop_fd(&now.directory);
	if (!now.st.st_mode)
		return cannot_open(p, ENOENT, e);
	return pinned_check_same(p, &now.st, e) &&
	       (S_ISDIR(now.st.st_mode) || check_regular(p, &now.st, e));
}

struct pinned *pinned_below(const struct pinned *p, const char *relative)
{
	struct pinned *below = NEW(struct pinned);
	*below = (struct pinned){ .authority = p->authority, .path = path_join(p->path, relative) };
	/* Below the root directory lies the session's /tmp, which is elsewhere on the host. */
	below->real = str_eq(p->path, "/") ? policy_private_path(&p->authority->policy, below->path)
					   : NULL;
	below->is_private = below->real;
	if (below->is_private)
		hold(below, PIN_READ);
	else
		descend(below, p->directory, relative, PIN_READ);
	return below;
}

bool pinned_shows(const struct pinned *p, const char *relative, bool is_directory, bool content)
{
	AUTO(mem) char *path = path_join(p->path, relative), *real = path_join(p->real, relative);
	if (why_unseen(p, path, real) ||
	    (!p->is_private && path_external_denied(&p->authority->gate, path, is_directory)))
		return false;
	if (content)
		return gate_may_read(&p->authority->gate, path);
	return !path_read_denied(&p->authority->gate, path, is_directory);
}
