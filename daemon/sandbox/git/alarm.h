/* Hearing at once of a change to what Git runs, while commands are running. */
#pragma once

/* Until git_alarm_stop, `ring` is called from the loop: a moment from now, so that a quick command
 * pays nothing; whenever a watched path changes or git_tree.h finds a repository; and a few times a
 * second for what inotify cannot tell. Starting twice is starting once. */
void git_alarm_start(void (*ring)(void));
/* Only from `ring`. Watches a file's content and mode, or the new entries of a directory. A new
 * watch rings again, since the path may have changed since the caller looked. */
void git_alarm_watch(const char *path);
/* Not from `ring`. */
void git_alarm_stop(void);
