/* Reading the process table, and ending the descendants of a subreaper. */
#include "common/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

enum { TEXT_MAX = 4096 };

/* A process that has gone reads as empty. */
static void read_file(pid_t pid, const char *file, char text[TEXT_MAX])
{
	snprintf(text, TEXT_MAX, "/proc/%d/%s", pid, file);
	AUTO(fd) int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, TEXT_MAX - 1);
	text[size > 0 ? size : 0] = 0;
}

uint64_t proc_read_number(pid_t pid, const char *file, const char *field)
{
	char text[TEXT_MAX];
	read_file(pid, file, text);
	/* Not the first line, which holds a name that the process chose. */
	for (const char *line = text, *value; (line = strchr(line, '\n'));)
		if ((value = str_after(++line, field)))
			return strtoull(value, NULL, 10);
	return 0;
}

/* The second field of `stat` is a name in parentheses, which may hold anything. */
uint64_t proc_stat_field(const char *text, enum stat_field number)
{
	const char *at = strrchr(text, ')');
	for (unsigned i = 2; at && i < number; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

void proc_each(void (*visit)(const struct process_facts *p, void *data), void *data)
{
	DIR *proc = opendir("/proc");
	if (!proc)
		return;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		char text[TEXT_MAX];
		pid_t pid = strtol(entry->d_name, NULL, 10);
		if (pid <= 0)
			continue;
		read_file(pid, "stat", text);
		visit(&(struct process_facts){ pid, proc_stat_field(text, STAT_PARENT),
					       proc_stat_field(text, STAT_THREADS) },
		      data);
	}
	closedir(proc);
}

struct socket_search {
	char link[32];
	bool found;
};

static void search_descriptors(const struct process_facts *p, void *data)
{
	struct socket_search *search = data;
	char text[sizeof(search->link)];
	snprintf(text, sizeof(text), "/proc/%d/fd", p->pid);
	DIR *descriptors = search->found || p->pid == getpid() ? NULL : opendir(text);
	if (!descriptors)
		return;
	for (const struct dirent *entry; !search->found && (entry = readdir(descriptors));) {
		ssize_t size =
			readlinkat(dirfd(descriptors), entry->d_name, text, sizeof(text) - 1);
		text[size > 0 ? size : 0] = 0;
		search->found = str_eq(text, search->link);
	}
	closedir(descriptors);
}

bool proc_holds_socket(uint32_t inode)
{
	struct socket_search search = { 0 };
	snprintf(search.link, sizeof(search.link), "socket:[%u]", inode);
	proc_each(search_descriptors, &search);
	return search.found;
}

struct cull {
	pid_t spared;
	bool killed;
};

static void kill_child(const struct process_facts *p, void *data)
{
	struct cull *c = data;
	if (p->parent == getpid() && p->pid != c->spared && kill(p->pid, SIGKILL) == 0)
		c->killed = true;
}

/* Only children are signalled: their pids cannot be reused before we reap them. As each dies, its
 * own children become ours. */
void proc_end_descendants_except(pid_t spared)
{
	for (;;) {
		pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);
		if (reaped < 0)
			return;
		if (reaped > 0)
			continue;
		struct cull c = { .spared = spared };
		if (getpid() == 1)
			c.killed = kill(-1, SIGKILL) == 0;
		else
			proc_each(kill_child, &c);
		if (!c.killed)
			return;
		waitpid(-1, NULL, __WALL);
	}
}

void proc_end_descendants(void)
{
	proc_end_descendants_except(0);
}
