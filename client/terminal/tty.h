/* The modes of the terminal on standard input. They are put back whenever the process ends, by a
 * signal too. */
#pragma once

#include "common/scope.h"

enum tty_mode {
	TTY_FOUND,   /* as the shell left it */
	TTY_WAITING, /* keys are kept for later, unechoed and unchanged */
	TTY_RAW,     /* keys arrive one by one, and pastes are bracketed */
};

void tty_open(void);
/* Whether the output cannot take escape sequences. */
bool tty_is_dumb(void);
void tty_set(enum tty_mode mode);
/* Stops the job as Ctrl-Z would, and returns in raw mode once it is continued. */
void tty_suspend(void);
