/* Telling systemd how a service is doing. */
#pragma once

/* Sends a state, such as "READY=1". Without systemd there is nothing to do. */
void notify_systemd(const char *state);
