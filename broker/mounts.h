/* Noticing that the mounts of this process's namespace have changed. */
#pragma once

/* A descriptor that polls POLLPRI once for each change, or -1. */
int mounts_open(void);
/* A number that differs from the last one if anything was mounted or unmounted in between. */
unsigned mounts_generation(void);
