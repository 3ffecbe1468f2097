/* Making a call from the default loop, rather than from inside the present one. */
#pragma once

/* Calls `fn` once, after this has returned and before the loop next sleeps. */
void defer(void (*fn)(void *data), void *data);
