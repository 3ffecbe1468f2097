/* Emptying the private /tmp of sessions that nobody will go on with. */
#pragma once

/* From now on, once a day: of those unused for a month, or for a week if their workspace is gone.
 */
void expiry_start(void);
