/* Starting an admitted command. This is the only place that makes a PreparedCommand. */
#pragma once

#include "common/byte_stream.h"
#include "daemon/authority/authority.h"
#include "daemon/permission/verdict.h"
#include "daemon/process/broker_link.h"

struct launch {
	const struct strv *argv;
	const char *directory;
	uint32_t stdio, rows, columns;
	uint64_t timeout_ms;
	const char *input; /* all that it gets on stdin, or NULL */
	bool unattended;   /* nobody can answer a pager, an editor or a password prompt */
	bool read_only; /* a helper such as ripgrep: it gets the session's view, and writes nothing
			 */
	bool host;	/* a host command that a trusted layer named, which runs natively */
	bool resident;	/* a server, which may last as long as the daemon */
	json_object *environment; /* an entry's own variables, as an object of strings; or NULL */
	struct git_facts *git_facts; /* those that its line was judged with, or NULL */
};

/* All but on_exit are optional. */
struct launch_ops {
	/* Takes the descriptors that it wants for itself, and leaves -1 in their place. */
	void (*on_started)(void *data, int fds[STREAM_COUNT]);
	byte_stream_data_fn *on_output;
	/* Tells what the sandbox refused the command, or what had to be put right after it. */
	void (*on_note)(void *data, const char *note);
	/* Once, and last, when all output is in. An exit has a reason if Git left its work half
	 * done, and is then never with 0. `said` is the end of its stderr, safe to show; that of a
	 * merged output, if there is no on_output. The process must not be used afterwards. */
	void (*on_exit)(void *data, const struct outcome *o, const char *said);
	size_t said_max;
};

/* Refuses any verdict but one that is marked as admitted. No callback fires before this returns,
 * and none at all if it fails with NULL. */
struct process *launch_start(struct authority *a, const struct verdict *admitted,
			     const struct launch *l, const struct launch_ops *ops, void *data,
			     struct err *e);
/* Fills *out, and *argv which it borrows, from an entry of mcp or productAgent: a host command,
 * unless it asks for the sandbox. Fails if it does and there is none. */
bool launch_for_entry(const struct authority *a, json_object *entry, struct strv *argv,
		      struct launch *out, struct err *e);
/* Appends how a program ended, as a clause that names it. */
void launch_describe_end(const char *program, const struct outcome *o, struct buf *out);
