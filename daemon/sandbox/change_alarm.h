/* Waking the loop when an inotify instance that other threads read has news. */
#pragma once

/* On any thread. The descriptor counts until it is closed; -1 is ignored. */
void change_alarm_add(int inotify);
/* Calls `ring` once, from the loop, at the next news. News that a thread takes first is missed. */
void change_alarm_arm(void (*ring)(void));
