/* A command that its call waits for. */
#include "daemon/call/foreground.h"

#include "daemon/call/masking.h"

static void complete(struct call *c)
{
	struct command *command = TAKE(c->state, NULL);
	command_explain(command, c->secrets);
	spool_show(&command->spool, c->secrets, &c->output);
	command_end_describe(&command->end, &c->output);
	if (command->spool.file)
		c->details.task = c->id;
	c->status = details_take_end(&c->details, &command->end);
	command_close(command);
	call_complete(c);
}

/* A long output is masked before it is cut, since a cut could split a secret so that neither half
 * is recognised. The command may have made that secret itself, so they are learnt again first. */
static void foreground_on_end(void *data, struct command *command)
{
	if (command->spool.file)
		masking_load(data, complete);
	else
		complete(data);
}

void foreground_run(struct call *c, const struct launch *l)
{
	struct err e;
	if (!(c->state = call_start_command(c, l, foreground_on_end, c, &e)))
		call_fail(c, &e);
}

void foreground_cancel(struct call *c)
{
	command_kill(c->state);
}
