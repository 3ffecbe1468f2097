/* Telling, from a failed command's output, which boundary of the sandbox it met. */
#include "daemon/process/failure_hint.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/process/environment.h"
#include "daemon/sandbox/guards.h"
#include "daemon/sandbox/policy.h"

#include <ctype.h>

/* Errors come last, so only this much of the end is read. */
enum { TAIL_BYTES = 16 << 10, LINE_BYTES = 2048, PATHS_MAX = 16, ATTEMPTS_MAX = 32 };

struct clue {
	const struct authority *a;
	const char *line;  /* holds one of the signs in the table below */
	const char *above; /* the output before it */
};

/* Each of these explains a clue, or gives NULL if the sandbox was not the cause. */
typedef char *explain_fn(const struct clue *c);

/* The words of a line that could be paths, quoted ones first, made absolute. */
static void find_paths(const struct authority *a, const char *line, struct strv *out)
{
	static const char *const separators[] = { "'\"`", " \t'\"`:,()[]" };
	for (size_t pass = 0; pass < COUNT(separators); pass++) {
		AUTO(mem) char *words = xstrdup(line);
		char *rest = words;
		for (char *word;
		     out->count < PATHS_MAX && (word = strsep(&rest, separators[pass]));) {
			word += str_after(word, "\u2018") ? strlen("\u2018") : 0;
			if (str_ends(word, "\u2019"))
				word[strlen(word) - strlen("\u2019")] = 0;
			/* A line that starts with a path starts with the program's name. */
			if (*word && word != words && !strstr(word, ": ") && *word != ' ')
				strv_push(out, path_expand(a->policy.confinement.workspace,
							   a->policy.homes.items[0], word));
		}
	}
}

/* The first path in the line whose access is below `least`, which the caller frees. */
static char *find_barred(const struct authority *a, const char *line, enum path_access_kind least,
			 struct path_access *allowed)
{
	AUTO(strv) struct strv paths = { 0 };
	find_paths(a, line, &paths);
	STRV_EACH (path, &paths) {
		AUTO(mem) char *private = policy_private_path(&a->policy, path);
		char *real = realpath(path, NULL) ?: xstrdup(path);
		*allowed = policy_access(&a->policy, private ?: real);
		if (allowed->kind < least)
			return real;
		free(real);
	}
	return NULL;
}

static char *explain_path(const struct authority *a, const char *line, enum path_access_kind least)
{
	struct path_access allowed;
	AUTO(mem) char *path = find_barred(a, line, least, &allowed);
	if (!path)
		return NULL;
	const char *advice = "";
	if (allowed.kind == PATH_READ_ONLY && policy_covers(&a->policy.metadata, path))
		advice = " Run `git` on a command line of its own, so that it can be authorized.";
	else if (allowed.kind == PATH_OUTSIDE)
		advice = " Write under the workspace or /tmp instead.";
	return xformat("%s %s.%s", path, allowed.why, advice);
}

/* A server works in its data directory, and names its files from there. */
static char *explain_server(const struct clue *c)
{
	return guards_describe_server(&c->a->policy);
}

static char *explain_write(const struct clue *c)
{
	if (c->a->policy.confinement.mode == SANDBOX_READ_ONLY)
		return xstrdup(
			"only /tmp is writable, since the agent or sandbox.mode is read-only; "
			"writing needs workspace-write and an agent such as `build`.");
	return explain_path(c->a, c->line, PATH_WRITABLE) ?: explain_server(c)
		       ?: xstrdup("only the workspace, /tmp and sandbox.writableRoots are writable, "
				  "less Git metadata and sandbox.protectedPaths.");
}

static char *explain_parent(const struct clue *c)
{
	AUTO(strv) struct strv paths = { 0 };
	find_paths(c->a, c->line, &paths);
	STRV_EACH (path, &paths)
		STRV_EACH (inner, &c->a->policy.guarded)
			if (path_within(inner, path) &&
			    !strv_has(&c->a->policy.confinement.writable, path))
				return xformat("%s cannot be moved or removed, since %s %s.", path,
					       inner, policy_access(&c->a->policy, inner).why);
	return NULL;
}

/* A protected path is a mount point, which cannot be moved or removed, and so is each above it. */
static char *explain_busy(const struct clue *c)
{
	if (c->a->policy.confinement.mode == SANDBOX_READ_ONLY)
		return NULL;
	return explain_path(c->a, c->line, PATH_OUTSIDE) ?: explain_parent(c);
}

static char *explain_missing(const struct clue *c)
{
	AUTO(strv) struct strv paths = { 0 };
	find_paths(c->a, c->line, &paths);
	STRV_EACH (path, &paths) {
		AUTO(mem) char *private = policy_private_path(&c->a->policy, path);
		if (private && access(path, F_OK) == 0 && access(private, F_OK) < 0)
			return xformat("/tmp is private to this session, so the host's %s is not "
				       "there; sandbox.exposedPaths can show it.",
				       path);
	}
	return explain_path(c->a, c->line, PATH_READ_ONLY);
}

static char *explain_network(const struct clue *c)
{
	const struct sandbox_policy *p = &c->a->policy.confinement;
	if (p->network)
		return NULL;
	AUTO(mem) char *domains = strv_join(&p->allowed_domains, ", ");
	return xformat("sandbox.network is \"deny\". %s%s. %s; \"allow\" opens everything.",
		       *domains ? "Its HTTP proxy reaches only sandbox.allowedDomains: "
				: "sandbox.allowedDomains opens named hosts",
		       domains,
		       p->loopback ? "sandbox.loopback reaches only servers started in this session"
				   : "sandbox.loopback lets commands run and reach local servers");
}

static char *explain_socket(UNUSED const struct clue *c)
{
	return xstrdup(
		"the host's Unix sockets, such as Docker's, D-Bus's and ssh-agent's, cannot be "
		"reached; only sandbox.backend \"native\" reaches them.");
}

static char *explain_privilege(UNUSED const struct clue *c)
{
	return xstrdup("commands cannot gain privileges, trace processes or make namespaces; only "
		       "sandbox.backend \"native\" allows that.");
}

static char *explain_owner(UNUSED const struct clue *c)
{
	return xstrdup("commands cannot give files to another user or group, even as root; only "
		       "sandbox.backend \"native\" allows that.");
}

static char *explain_leak_check(UNUSED const struct clue *c)
{
	return xstrdup("LeakSanitizer needs ptrace, which commands do not have; "
		       "ASAN_OPTIONS=detect_leaks=0 keeps the other checks, and sandbox.backend "
		       "\"native\" keeps all.");
}

/* Whether one of the signs starts a word: ENOTFOUND is no part of FileNotFoundError. */
static bool shows(const char *text, const char *const *signs)
{
	for (; *signs; signs++)
		for (const char *at = text; (at = strcasestr(at, *signs)); at++)
			if (at == text || !isalpha((unsigned char)at[-1]))
				return true;
	return false;
}

#define SIGNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Python quotes the file, if a file was the matter. */
static bool is_bare_python_error(const struct clue *c)
{
	return str_after(c->line, "PermissionError") && !strchr(c->line, '\'');
}

static char *explain_denied(const struct clue *c)
{
	bool socket = shows(c->line, SIGNS("sock:", "sock ", "sock'", "unix ")) ||
		      (is_bare_python_error(c) && strstr(c->line, "Errno 13") &&
		       !shows(c->above, SIGNS("bind")));
	return socket ? explain_socket(c) : explain_missing(c);
}

/* EPERM has many causes: only the call tells, which a traceback names above the error. */
static char *explain_refused_call(const struct clue *c)
{
	const char *call = is_bare_python_error(c) ? c->above : c->line;
	if (shows(call, SIGNS("ptrace", "unshare", "mount:", "chroot")))
		return explain_privilege(c);
	if (shows(call, SIGNS("socketpair")))
		return xstrdup(
			"on this kernel, Unix datagram sockets cannot be kept from the host's, so "
			"only sandbox.backend \"native\" has them.");
	if (shows(call, SIGNS("af_unix", "unix ")))
		return explain_socket(c);
	char *why = explain_denied(c);
	if (!why && shows(call, SIGNS("socket", "connect", "listen", "bind", "dial ")))
		why = explain_network(c);
	return why;
}

static char *explain_limit(const char *key, uint64_t limit)
{
	return limit ? xformat("sandbox.limits.%s is %ju, which the command may have reached.", key,
			       (uintmax_t)limit)
		     : NULL;
}

static char *explain_processes(const struct clue *c)
{
	return explain_limit("processes", c->a->policy.confinement.max_processes);
}

static char *explain_memory(const struct clue *c)
{
	return explain_limit("memoryBytes", c->a->policy.confinement.max_memory_bytes);
}

static char *explain_space(const struct clue *c)
{
	return explain_limit("tmpBytes", c->a->policy.confinement.max_tmp_bytes);
}

static const struct {
	explain_fn *explain;
	const char *signs[24];
} boundaries[] = {
	{ explain_write, { "read-only file system", "erofs", "readonly database" } },
	{ explain_busy, { "resource busy", "ebusy" } },
	{ explain_server, { "could not start server", "could not send stop signal" } },
	{ explain_socket,
	  { "docker daemon", "connect to bus", "your authentication agent", "gpg-agent" } },
	{ explain_owner, { "change ownership", "changing ownership", "preserve ownership" } },
	{ explain_leak_check, { "leaksanitizer has encountered a fatal" } },
	{ explain_privilege, { "no new privileges", "sudo: ", "unshare failed", "new namespace" } },
	{ explain_network,
	  { "could not resolve host",
	    "couldn't resolve host",
	    "name resolution",
	    "service not known",
	    "network is unreachable",
	    "enetunreach",
	    "eai_again",
	    "enotfound",
	    "unknownhost",
	    "failed to connect",
	    "couldn't connect",
	    "connection refused",
	    "econnrefused",
	    "establish a new connection",
	    "failure resolving",
	    "urlopen error",
	    "connect tunnel",
	    "tunnel connection",
	    "no such host",
	    "uv_interface_addresses" } },
	{ explain_refused_call,
	  { "operation not permitted", "eperm", "address family not supported" } },
	{ explain_denied, { "permission denied", "eacces" } },
	{ explain_missing, { "no such file", "enoent" } },
	{ explain_processes, { "fork: ", "cannot fork", "start new thread", "create thread" } },
	{ explain_memory,
	  { "cannot allocate", "out of memory", "memoryerror", "outofmemory", "bad_alloc" } },
	{ explain_space, { "no space left", "enospc" } },
};

/* Takes lines off the end of the output until one is explained. */
static char *explain_output(const struct authority *a, struct buf *output)
{
	for (int attempts = 0; output->size && attempts < ATTEMPTS_MAX;) {
		const char *newline = memrchr(output->data, '\n', output->size);
		AUTO(mem) char *line = xstrndup(newline ? newline + 1 : output->data, LINE_BYTES);
		buf_cut(output, newline ? newline - output->data : 0);
		for (size_t i = 0; *line && i < COUNT(boundaries); i++) {
			if (!shows(line, boundaries[i].signs))
				continue;
			attempts++;
			char *why =
				boundaries[i].explain(&(struct clue){ a, line, buf_str(output) });
			if (why)
				return why;
		}
	}
	return NULL;
}

static char *explain_variable(const struct authority *a, const char *text)
{
	STRV_EACH (entry, &a->invocation->env) {
		AUTO(mem) char *name = xstrndup(entry, strcspn(entry, "="));
		if (environment_withholds(a, entry) && strstr(text, name))
			return xformat(
				"%s looks like a credential, and is kept from commands unless "
				"sandbox.passEnv names it.",
				name);
	}
	return NULL;
}

char *failure_hint(const struct authority *a, const char *output, size_t size)
{
	size_t skipped = size > TAIL_BYTES ? size - TAIL_BYTES : 0;
	AUTO(buf) struct buf tail = { 0 };
	buf_add(&tail, output + skipped, size - skipped);
	for (size_t i = 0; i < tail.size; i++)
		tail.data[i] = tail.data[i] && tail.data[i] != '\r' ? tail.data[i] : '\n';

	AUTO(mem) char *withheld = explain_variable(a, buf_str(&tail));
	AUTO(mem)
	char *why = a->resolution.kind == RESOLUTION_CONFINED ? explain_output(a, &tail) : NULL;
	return why || withheld ? xformat("Sandbox: %s", why ?: withheld) : NULL;
}
