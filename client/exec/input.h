/* Carries our standard input, when it is no terminal, to a command, without ever blocking.
 *
 * Input that a command never reads stays for whoever reads next, as in
 * `while read name; do zuno exec -- wc "$name"; done <list`. */
#pragma once

#include "common/buf.h"

#include <poll.h>

enum input_kind { INPUT_FILE, INPUT_PIPE, INPUT_SOCKET, INPUT_OTHER };

struct input {
	int to; /* -1 once ended */
	enum input_kind kind;
	bool stalled;
	struct buf pending;
	int peek;      /* a file's second read end of the command's pipe, or -1 */
	bool offering; /* a pipe's content is only shown, until the command takes some */
	size_t offered;
};

/* Whether there is anything to carry: not so for /dev/null. */
bool input_exists(void);
void input_start(struct input *in, int take_to);
/* What to wait for; the descriptor is -1 once the input has ended. */
struct pollfd input_wants(const struct input *in);
void input_move(struct input *in);
/* Also gives back what the command left unread. */
void drop_input(struct input *in);
