/* Starting an admitted command. This is the only place that makes a PreparedCommand. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/permission/verdict.h"
#include "daemon/process/broker_link.h"

struct launch {
	const struct strv *argv;
	const char *directory;
	uint32_t stdio, rows, columns;
	uint64_t timeout_ms;
	bool unattended; /* nobody can answer a pager, an editor or a password prompt */
	bool read_only;	 /* a helper such as ripgrep: it gets the session's view, and writes nothing
			  */
	bool host;	 /* a host command that a trusted layer named, which runs natively */
	bool resident;	 /* a server, which may last as long as the daemon */
	json_object *environment; /* an entry's own variables, as an object of strings; or NULL */
	struct git_facts *git_facts; /* those that its line was judged with, or NULL */
};

/* Refuses any verdict but one that is marked as admitted. Callbacks are those of broker_run; what
 * must be put right after a command (Git metadata) is done, and told by on_note, before on_exit.
 * An exit has a reason if Git left its work half done, and is then never with 0.
 * NULL on failure, and then no callback fires. */
struct process *launch_start(struct authority *a, const struct verdict *admitted,
			     const struct launch *l, const struct process_ops *ops, void *data,
			     struct err *e);
/* Fills *out, and *argv which it borrows, from an entry of mcp or productAgent: a host command,
 * unless it asks for the sandbox. Fails if it does and there is none. */
bool launch_for_entry(const struct authority *a, json_object *entry, struct strv *argv,
		      struct launch *out, struct err *e);
/* Appends how a program ended, as a clause that names it. */
void launch_describe_end(const char *program, const struct outcome *o, struct buf *out);
