/* A connected daemon, and its requests. */
#pragma once

/* Serves a socket until it hangs up or breaks the protocol, which ends all its commands. If it
 * was the last connection, on_deserted then fires. */
void connection_start(int take_fd, void (*on_deserted)(void));
/* Hangs up on every connection. No callback follows. */
void connection_close_all(void);
