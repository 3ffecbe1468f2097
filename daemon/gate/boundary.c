/* Telling, from a failed command's output, which boundary of the sandbox it met. */
#include "daemon/gate/authority.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/gate/environment.h"
#include "daemon/gate/policy.h"

#include <ctype.h>

/* Errors come last, so only this much of the end is read. */
enum { TAIL_BYTES = 32 << 10, LINE_BYTES = 2048, PATHS_MAX = 16 };

/* Each of these explains one line, which holds one of its signs, or gives NULL. */
typedef char *explain_fn(const struct authority *a, const char *line);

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
				strv_push(out, path_expand(a->policy.workspace, a->homes.items[0],
							   word));
		}
	}
}

/* The first path in the line whose reach is below `least`, which the caller frees. */
static char *find_barred(const struct authority *a, const char *line, enum reach_kind least,
			 struct reach *reach)
{
	AUTO(strv) struct strv paths = { 0 };
	find_paths(a, line, &paths);
	STRV_EACH (path, &paths) {
		AUTO(mem) char *private = policy_private_path(a, path);
		char *real = realpath(path, NULL) ?: xstrdup(path);
		*reach = policy_reach(a, private ?: real);
		if (reach->kind < least)
			return real;
		free(real);
	}
	return NULL;
}

static char *explain_path(const struct authority *a, const char *line, enum reach_kind least)
{
	struct reach reach;
	AUTO(mem) char *path = find_barred(a, line, least, &reach);
	if (!path)
		return NULL;
	const char *advice = "";
	if (reach.kind == REACH_READ_ONLY && policy_covers(&a->metadata, path))
		advice = " Run `git` on a command line of its own, so that it can be authorized.";
	else if (reach.kind == REACH_OUTSIDE)
		advice = " Write under the workspace or /tmp instead.";
	return xformat("%s %s.%s", path, reach.why, advice);
}

static char *explain_write(const struct authority *a, const char *line)
{
	if (a->policy.mode == SANDBOX_READ_ONLY)
		return xstrdup(
			"only /tmp is writable, since the agent or sandbox.mode is read-only; "
			"writing needs workspace-write and an agent such as `build`.");
	return explain_path(a, line, REACH_WRITABLE)
		       ?: xstrdup("only the workspace, /tmp and sandbox.writableRoots are writable, "
				  "less Git metadata and sandbox.protectedPaths.");
}

/* A protected path is a mount point, which cannot be moved or removed. */
static char *explain_busy(const struct authority *a, const char *line)
{
	return a->policy.mode == SANDBOX_READ_ONLY ? NULL : explain_path(a, line, REACH_OUTSIDE);
}

static char *explain_hidden(const struct authority *a, const char *line)
{
	char *hidden = explain_path(a, line, REACH_READ_ONLY);
	if (hidden)
		return hidden;
	AUTO(strv) struct strv paths = { 0 };
	find_paths(a, line, &paths);
	STRV_EACH (path, &paths) {
		AUTO(mem) char *private = policy_private_path(a, path);
		if (private && access(path, F_OK) == 0 && access(private, F_OK) < 0)
			return xformat("/tmp is private to this session, so the host's %s is not "
				       "there; sandbox.exposedPaths can show it.",
				       path);
	}
	return NULL;
}

static char *explain_network(const struct authority *a, UNUSED const char *line)
{
	const struct sandbox_policy *p = &a->policy;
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

static char *explain_socket(UNUSED const struct authority *a, UNUSED const char *line)
{
	return xstrdup(
		"the host's Unix sockets, such as Docker's, D-Bus's and ssh-agent's, cannot be "
		"reached; only sandbox.backend \"native\" reaches them.");
}

/* EPERM and EACCES have many causes: only the call that the line names tells. */
static char *explain_refused_call(const struct authority *a, const char *line)
{
	static const char *const network_calls[] = { "socket", "connect", "listen", "bind",
						     "dial " };
	if (strstr(line, ".sock") || strcasestr(line, "unix"))
		return explain_socket(a, line);
	for (size_t i = 0; i < COUNT(network_calls); i++)
		if (strcasestr(line, network_calls[i]))
			return explain_network(a, line);
	return explain_hidden(a, line);
}

static char *explain_privilege(UNUSED const struct authority *a, UNUSED const char *line)
{
	return xstrdup("commands cannot gain privileges, trace processes or make namespaces; only "
		       "sandbox.backend \"native\" allows that.");
}

static char *explain_processes(const struct authority *a, UNUSED const char *line)
{
	return a->policy.max_processes ? xformat("sandbox.limits.processes allows %ju processes "
						 "and threads.",
						 (uintmax_t)a->policy.max_processes)
				       : NULL;
}

static char *explain_memory(const struct authority *a, UNUSED const char *line)
{
	return a->policy.max_memory_bytes ? xformat("sandbox.limits.memoryBytes allows %ju bytes.",
						    (uintmax_t)a->policy.max_memory_bytes)
					  : NULL;
}

static char *explain_space(const struct authority *a, UNUSED const char *line)
{
	return a->policy.max_tmp_bytes
		       ? xformat("unless the disk is full, /tmp has reached sandbox.limits.tmpBytes "
				 "(%ju).",
				 (uintmax_t)a->policy.max_tmp_bytes)
		       : NULL;
}

static const struct {
	explain_fn *explain;
	const char *signs[20]; /* matched without regard to case */
} boundaries[] = {
	{ explain_write, { "read-only file system", "erofs", "readonly database" } },
	{ explain_busy, { "resource busy", "ebusy" } },
	{ explain_socket,
	  { "docker daemon", "connect to bus", "your authentication agent", "gpg-agent" } },
	{ explain_privilege,
	  { "no new privileges", "sudo: ", "ptrace", "unshare failed", "new namespace" } },
	{ explain_network,
	  { "could not resolve", "couldn't resolve", "name resolution", "service not known",
	    "network is unreachable", "enetunreach", "eai_again", "enotfound", "unknownhost",
	    "failed to connect", "couldn't connect", "connection refused", "econnrefused",
	    "establish a new connection", "failure resolving", "urlopen error", "tunnel",
	    "no such host" } },
	{ explain_refused_call,
	  { "operation not permitted", "permission denied", "eperm", "eacces",
	    "address family not supported" } },
	{ explain_hidden, { "no such file", "enoent" } },
	{ explain_processes, { "fork: ", "cannot fork", "start new thread", "create thread" } },
	{ explain_memory, { "cannot allocate", "out of memory", "memoryerror", "bad_alloc" } },
	{ explain_space, { "no space left", "enospc" } },
};

static char *explain_line(const struct authority *a, const char *line, const char *above)
{
	AUTO(mem) char *lower = xstrdup(line);
	for (char *c = lower; *c; c++)
		*c = tolower((unsigned char)*c);
	for (size_t i = 0; i < COUNT(boundaries); i++)
		for (const char *const *sign = boundaries[i].signs; *sign; sign++) {
			if (!strstr(lower, *sign))
				continue;
			char *why = boundaries[i].explain(a, line);
			/* A traceback names the call above the error. */
			if (!why && boundaries[i].explain == explain_refused_call &&
			    str_after(line, "PermissionError") && strstr(above, "socket"))
				why = strstr(above, "AF_UNIX") ? explain_socket(a, line)
							       : explain_network(a, line);
			if (why)
				return why;
			break;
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

char *authority_explain(const struct authority *a, const char *output, size_t size)
{
	size_t skipped = size > TAIL_BYTES ? size - TAIL_BYTES : 0;
	AUTO(buf) struct buf tail = { 0 };
	buf_add(&tail, output + skipped, size - skipped);
	for (size_t i = 0; i < tail.size; i++)
		tail.data[i] = tail.data[i] && tail.data[i] != '\r' ? tail.data[i] : '\n';

	AUTO(mem) char *why = NULL;
	AUTO(mem) char *withheld = explain_variable(a, buf_str(&tail));
	while (a->resolution.kind == RESOLUTION_CONFINED && tail.size && !why) {
		const char *newline = memrchr(tail.data, '\n', tail.size);
		AUTO(mem) char *line = xstrndup(newline ? newline + 1 : tail.data, LINE_BYTES);
		buf_cut(&tail, newline ? newline - tail.data : 0);
		why = explain_line(a, line, buf_str(&tail));
	}
	return why || withheld ? xformat("Sandbox: %s", why ?: withheld) : NULL;
}
