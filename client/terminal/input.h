/* What each key does. */
#pragma once

#include "client/terminal/app.h"

/* How long a first Ctrl-C waits for a second. */
enum { LEAVE_WINDOW_MS = 2000 };

void input_key(struct app *app, uint32_t key);
/* While a /command is being typed, lists those that it may become. */
void input_suggest_commands(struct app *app);
/* For the passing of time. True if that picked a choice. */
bool input_tick(struct app *app);
/* Gives the terminal back to the shell until the job is continued. */
void input_suspend(struct app *app);
