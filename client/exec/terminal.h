/* Joins the caller's terminal to a command's own pty. */
#pragma once

#include "common/buf.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

struct terminal {
	int fd; /* our own opening of it, non-blocking where possible; -1 if there is none */
	uint32_t stdio; /* the STDIO_PTY_ bits of the standard streams that are on it */
	int pty;	/* -1 until the command starts */
	bool shared;	/* a neighbour in a pipeline, such as a pager, may be using it */
	bool raw, listening;
	bool changed; /* it was we who made it raw, and `saved` is what it was before */
	struct termios saved;
	struct buf typed; /* not yet taken by the pty */
	struct buf echo;  /* shown already, so not to be shown when the pty echoes it */
};

/* What the user meant by keys, beyond their bytes. */
enum terminal_key { KEY_NONE, KEY_INTERRUPT, KEY_SUSPEND, KEY_HANG_UP };

void terminal_open(struct terminal *t);
/* Also restores its settings. */
void drop_terminal(struct terminal *t);
/* Zero where it is unknown. */
struct winsize terminal_size(const struct terminal *t);
void terminal_pass_size(const struct terminal *t);

/* Enters or leaves raw mode, as the job's place and the command's needs are now. Returns in how
 * many milliseconds to ask again, or -1: no signal tells of these changes. */
int terminal_adjust(struct terminal *t);
/* Leaves raw mode until the next terminal_adjust. */
void terminal_restore(struct terminal *t);

/* What to wait for, to carry keys to the pty. */
struct pollfd terminal_wants(const struct terminal *t);
enum terminal_key terminal_move(struct terminal *t);
/* The filter for the pty's output. `terminal` is a struct terminal. */
void terminal_filter(void *terminal, struct buf *bytes);
