/* Giving a child its whole input. */
#pragma once

/* Writes a copy of text to a pipe on the default loop, and closes the pipe once all is written or
 * the reader has gone. */
void feed_start(int take_fd, const char *text);
