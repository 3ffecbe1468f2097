/* Being told to end, by SIGHUP, SIGINT or SIGTERM, whatever the process is waiting for.
 *
 * From the signal on, a standard output or error that stays full is soon swapped for /dev/null, so
 * that a blocked write returns. If the process is still there some seconds later, it exits with
 * the signal's status. The same signal again kills it at once. */
#pragma once

/* on_signal fires from the default loop, which this does not keep running. at_once, which may be
 * NULL, runs in the signal handler. */
void end_signals_watch(void (*on_signal)(void *data), void *data, void (*at_once)(void));
/* The first signal that came, or 0. */
int end_signals_first(void);
/* No callback follows, and a signal that comes later kills the process. */
void end_signals_close(void);
