/* The PreparedCommand: everything that the broker needs to run one approved command. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"

enum { COMMAND_VERSION = 1, POLICY_PATHS_MAX = 4096 };
enum { STAND_INS_MAX = 64, STAND_IN_BYTES_MAX = 64 << 10 };

enum sandbox_mode { SANDBOX_READ_ONLY, SANDBOX_WORKSPACE_WRITE, SANDBOX_FULL_ACCESS };

/* What a command may reach. The mount plan and the file tools both derive from it. All paths are
 * clean and absolute. Where entries nest, the deepest decides; at one path, hidden beats protected
 * beats writable; and nothing under a hidden path shows unless it is writable, exposed or the
 * workspace. */
struct sandbox_policy {
	enum sandbox_mode mode;
	bool network;
	bool loopback; /* a private loopback, shared by the session's commands */
	struct strv
		allowed_domains; /* reachable through the proxy; the broker sets its variables */
	char *session;
	char *workspace;       /* canonical; visible even under /tmp, and when not writable */
	struct strv writable;  /* canonical directories that must exist; none when read-only */
	struct strv protected; /* read-only again; skipped if missing, refused if a link */
	struct strv links;     /* symbolic links that a command may follow, but not replace */
	struct strv hidden;    /* skipped if missing; a link hides what it names */
	/* Of the hidden and protected paths, those that the host may replace while a command runs.
	 */
	struct strv unwatched;
	/* Pairs: a hidden file, then the text that commands find in its place. */
	struct strv stand_ins;
	struct strv
		exposed; /* visible, read-only, where a private or hidden place would cover it */
	struct strv aliases; /* other spellings of the workspace, which must still lead to it */
	char *tmp;	     /* the directory shown as /tmp, made on demand; NULL for a tmpfs */
	char *cache_store;   /* the private place, made on demand, for writes to... */
	struct strv caches;  /* ...these directories, whose host content stays visible */
	uint64_t max_processes, max_tmp_bytes, max_memory_bytes; /* 0 for no limit */
};

/* Which standard streams the command gets. Each is a pipe, /dev/null or the pty; the other ends
 * come back in BROKER_STARTED. */
enum {
	STDIO_INPUT = 1 << 0,  /* stdin is a pipe, not /dev/null */
	STDIO_MERGED = 1 << 1, /* stderr shares stdout's pipe */
	/* With any of these there is a pty, which is the command's controlling terminal. */
	STDIO_PTY_IN = 1 << 2,
	STDIO_PTY_OUT = 1 << 3,
	STDIO_PTY_ERR = 1 << 4,
};

struct prepared_command {
	bool native; /* no confinement: of the policy only session and workspace count */
	struct sandbox_policy policy;
	struct strv argv; /* argv[0] is looked up in env's PATH, inside the sandbox */
	struct strv env;
	char *directory;
	uint32_t umask, stdio, rows, columns;
	uint64_t timeout_ms; /* 0 for none */
	/* The caller's, as common/rlimits.h spells them. The broker's own hard limits and the
	 * policy's cap them. NULL, which is left out of the encoding, keeps the broker's. */
	char *limits;
};

/* Decoding checks form and bounds, and leaves *out to be dropped whether or not it succeeds. */
void policy_encode(const struct sandbox_policy *p, struct buf *out);
bool policy_decode(const char *data, size_t size, struct sandbox_policy *out, struct err *e);
void drop_policy(struct sandbox_policy *p);
void command_encode(const struct prepared_command *c, struct buf *out);
bool command_decode(const char *data, size_t size, struct prepared_command *out, struct err *e);
void drop_command(struct prepared_command *c);
