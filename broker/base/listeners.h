/* Asking the kernel which Unix sockets listen in this network namespace. */
#pragma once

#include "common/scope.h"

#include <sys/types.h>

struct listener_query {
	int type;	  /* SOCK_STREAM or SOCK_SEQPACKET */
	const char *name; /* an abstract name with its leading NUL; NULL to go by the file */
	size_t name_size;
	dev_t device; /* as mountinfo has it, which is not always as stat does */
	uint64_t inode;
};

/* The inode number of the matching socket itself, as /proc/PID/fd shows it; 0 if there is none. */
uint32_t listeners_find(const struct listener_query *q);
/* Whether this kernel answers such questions. */
bool listeners_are_visible(void);
