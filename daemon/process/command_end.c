/* How a command ended, in the terms in which a user or a model is told. */
#include "daemon/process/command_end.h"

#include "common/mem.h"
#include "proto/exec.h"

#include <signal.h>

enum { NOTES_MAX = 20 };

void command_end_set(struct command_end *end, const struct outcome *o, uint64_t timeout_ms)
{
	static const int exits[] = {
		[OUTCOME_EXITED] = 0,
		[OUTCOME_SIGNALED] = EXIT_SIGNAL_BASE,
		[OUTCOME_TIMED_OUT] = EXIT_TIMED_OUT,
		[OUTCOME_KILLED] = EXIT_SIGNAL_BASE + SIGKILL,
		[OUTCOME_STOPPED] = EXIT_SIGNAL_BASE + SIGKILL,
		[OUTCOME_NOT_FOUND] = EXIT_NOT_FOUND,
		[OUTCOME_NOT_EXECUTABLE] = EXIT_REFUSED,
		[OUTCOME_NOT_RUN] = EXIT_COULD_NOT_RUN,
		[OUTCOME_LOST] = EXIT_COULD_NOT_RUN,
	};
	bool ran_to_its_end = o->kind == OUTCOME_EXITED || o->kind == OUTCOME_SIGNALED;
	end->exit = exits[o->kind] + (ran_to_its_end ? (int)o->code : 0);
	/* An exit has a reason if Git left its work half done. */
	end->failed = !ran_to_its_end || (o->kind == OUTCOME_EXITED && o->reason);
	end->lost = o->kind == OUTCOME_LOST;
	if (o->kind == OUTCOME_TIMED_OUT)
		end->error =
			xformat("timed out after %g s, and was ended", (double)timeout_ms / 1000);
	else if (o->kind == OUTCOME_KILLED)
		end->error = xstrdup("interrupted");
	else if (end->lost)
		end->error =
			xformat("%s. The command may or may not have run, and is not run again",
				o->reason ?: "");
	else if (o->reason && *o->reason)
		end->error = xstrdup(o->reason);
}

bool command_end_note(struct command_end *end, const char *note)
{
	if (end->notes.count == NOTES_MAX)
		return false;
	strv_add(&end->notes, note);
	return true;
}

static void add_remark(struct buf *out, const char *remark)
{
	buf_end_line(out);
	buf_printf(out, "[%s]\n", remark);
}

void command_end_describe(const struct command_end *end, struct buf *out)
{
	AUTO(mem) char *status = xformat("exit status %d", end->exit);
	if (end->exit)
		add_remark(out, end->error ?: status);
	STRV_EACH (note, &end->notes)
		add_remark(out, note);
}
