/* A thread for one piece of blocking work, in the broker's helpers. The broker itself has none. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Nobody waits for it. */
static inline bool thread_start(void *(*work)(void *data), void *data)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, work, data) == 0 && pthread_detach(thread) == 0;
}
