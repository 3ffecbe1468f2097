/* The frames of `zuno exec`. They follow `GET /api/exec` with `Upgrade: zuno-exec`, once the client
 * has read the 101. The command's bytes pass through its own descriptors, and not the daemon.
 * Closing the connection ends the command. */
#pragma once

#define EXEC_UPGRADE "zuno-exec"

/* Payloads are JSON, whose strings in `argv` and `invocation` need not be UTF-8. */
enum exec_frame {
	/* To the daemon. */
	EXEC_REQUEST = 1, /* {argv, invocation, agent?, sessionID?, timeout? (ms), expectedGitHead?,
			   * stdio (STDIO_ bits), rows, columns, canAsk} */
	EXEC_REPLY,	  /* {id, reply, message?}, to EXEC_ASK */
	EXEC_SIGNAL,	  /* {signal} */
	EXEC_EXPLAIN,	  /* {output}, the last of the error output; answered by EXEC_EXPLAINED */
	/* To the client. */
	EXEC_ASK,     /* a permission request, as the API shows it */
	EXEC_SETTLED, /* {id}: another client answered that request */
	EXEC_STARTED, /* {streams}, with descriptors, as in BROKER_STARTED */
	EXEC_NOTE,    /* {message}, for stderr */
	EXEC_EXITED, /* {exit, message?, explainable}: with `explainable`, the sandbox may be why */
	EXEC_EXPLAINED /* {message?} */
};

enum {
	EXIT_TIMED_OUT = 124,
	EXIT_COULD_NOT_RUN = 125,
	EXIT_REFUSED = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};
