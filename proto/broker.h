/* The frames between zunod and zuno-broker. The daemon picks each id, and answers carry it. */
#pragma once

#include "proto/command.h"

/* Where `zuno-broker`, started by a daemon, finds its socket. */
enum { BROKER_FD = 3 };

enum broker_frame {
	/* To the broker. */
	BROKER_PROBE = 1, /* a policy; answered by BROKER_PROBED */
	BROKER_PREPARE,	  /* a policy that a command will probably need; no answer */
	BROKER_RUN,	  /* a PreparedCommand; answered in the end by one BROKER_EXITED */
	BROKER_SIGNAL,	  /* u32: a signal for the command's process group */
	BROKER_KILL,	  /* ends the command's whole tree */
	BROKER_RELEASE,	  /* str: a session whose spares can go; answered by BROKER_RELEASED */
	/* To the daemon. */
	BROKER_PROBED,	/* struct probe */
	BROKER_STARTED, /* u32: one bit for each enum stream whose descriptor is attached, in order
			 */
	BROKER_NOTE,   /* str: what the sandbox refused a running command, and the setting to change
			*/
	BROKER_EXITED, /* struct outcome, once every process of the command is dead */
	BROKER_RELEASED, /* nothing more will be built for that session */
};

enum stream { STREAM_IN, STREAM_OUT, STREAM_ERR, STREAM_PTY, STREAM_COUNT };

enum outcome_kind {
	OUTCOME_EXITED,	  /* `code` is the exit status */
	OUTCOME_SIGNALED, /* `code` is the signal */
	OUTCOME_TIMED_OUT,
	OUTCOME_KILLED,		/* by BROKER_KILL */
	OUTCOME_STOPPED,	/* by the sandbox: a limit was passed, or a protection was lost */
	OUTCOME_NOT_FOUND,	/* no such program */
	OUTCOME_NOT_EXECUTABLE, /* the program exists, but could not be executed */
	OUTCOME_NOT_RUN,	/* refused or not set up: certainly nothing ran */
	OUTCOME_LOST,		/* its supervisor died: it may or may not have run */
};

struct outcome {
	enum outcome_kind kind;
	uint32_t code;
	char *reason; /* cause and remedy, from OUTCOME_STOPPED on; otherwise NULL */
};

enum probe_status {
	PROBE_READY,
	/* The host cannot confine. */
	PROBE_UNSUPPORTED_PLATFORM,
	PROBE_UNSUPPORTED_ARCHITECTURE,
	PROBE_WSL1,
	PROBE_NOT_FOUND,
	PROBE_MISSING_CAPABILITY, /* bubblewrap is too old */
	PROBE_DEPLOYMENT,	  /* the kernel, an LSM or a container forbids the namespaces */
	/* Something is wrong, and no fallback may hide it. */
	PROBE_UNTRUSTED,
	PROBE_INVALID_POLICY,
	PROBE_INTERNAL,
};

struct probe {
	enum probe_status status;
	char *error;		  /* NULL when ready */
	struct strv remedies;	  /* the repair for this very host */
	struct strv capabilities; /* names of what this backend can do here */
	struct strv checks;	  /* triples: name, passed|failed|skipped, detail */
	struct {
		char *path; /* NULL if there is none */
		uint32_t uid, gid, mode;
		uint64_t device, inode;
		bool file_capabilities;
	} launcher;
};

void outcome_encode(const struct outcome *o, struct buf *out);
bool outcome_decode(const char *data, size_t size, struct outcome *out);
void drop_outcome(struct outcome *o);
void probe_encode(const struct probe *p, struct buf *out);
bool probe_decode(const char *data, size_t size, struct probe *out);
void drop_probe(struct probe *p);
