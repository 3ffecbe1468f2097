/* What an entered line does: a /command, a !command, or a prompt. */
#pragma once

#include "client/terminal/app.h"

/* argument is "" if there is none. */
typedef void command_fn(struct app *app, const char *argument);

struct command {
	const char *name, *argument;
	const char *help; /* NULL for another name of the command above */
	command_fn *run;
	bool needs_session;
};

/* Ends with a row that has no name. */
extern const struct command commands[];

/* Acts on the oldest of app->lines, if there is one and its time has come. */
bool commands_step(struct app *app);

command_fn command_help, command_agent, command_plan, command_work, command_model, command_sessions,
	command_new, command_diff, command_undo, command_redo, command_permissions;
