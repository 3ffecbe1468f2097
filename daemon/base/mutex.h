/* Holding a mutex for a scope: AUTO(mutex) pthread_mutex_t *held = mutex_lock(&m); */
#pragma once

#include <pthread.h>

static inline pthread_mutex_t *mutex_lock(pthread_mutex_t *m)
{
	pthread_mutex_lock(m);
	return m;
}

static inline void drop_mutex(pthread_mutex_t **held)
{
	pthread_mutex_unlock(*held);
}
