/* Reading the process table, and ending the descendants of a subreaper. */
#pragma once

#include "common/scope.h"

#include <sys/types.h>

struct process_facts {
	pid_t pid, parent;
	uint64_t threads;
};

enum stat_field { STAT_PARENT = 4, STAT_FLAGS = 9, STAT_THREADS = 20, STAT_START = 22 };

/* A number in the text of /proc/PID/stat; 0 if it is not there. */
uint64_t proc_stat_field(const char *text, enum stat_field number);
/* Calls `visit` for each process that /proc shows. */
void proc_each(void (*visit)(const struct process_facts *p, void *data), void *data);
/* The number after `field`, such as "Tgid:", in /proc/PID/FILE; 0 if there is none. */
uint64_t proc_read_number(pid_t pid, const char *file, const char *field);
/* Whether any process that /proc shows, other than this one, has the socket open. */
bool proc_holds_socket(uint32_t inode);
/* Kills and reaps every descendant that this process may signal. Blocks. */
void proc_end_descendants(void);
/* The same, but for one child and its descendants. Not for PID 1. */
void proc_end_descendants_except(pid_t spared);
