/* A connected pair of sockets, of which a child gets one. */
#pragma once

#include "common/err.h"

#include <sys/socket.h>

struct pair {
	int ours, theirs;
};

#define PAIR_NONE ((struct pair){ -1, -1 })

static inline bool pair_open(struct pair *p, struct err *e)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(e, ERR_IO, errno, "cannot make a socket pair");
	*p = (struct pair){ ends[0], ends[1] };
	return true;
}

static inline void drop_pair(struct pair *p)
{
	drop_fd(&p->ours);
	drop_fd(&p->theirs);
}
