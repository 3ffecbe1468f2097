/* The egress proxy: `zuno-broker proxy`, the only way out for one command.
 *
 * It has the listener on INIT_CONTROL_FD, and reads a frame with the allowed domains from
 * INIT_CHANNEL_FD. There it reports each refusal as BROKER_NOTE, and waits for an empty frame
 * before it tells the command, so that no note comes after the command's end. */
#pragma once

_Noreturn void proxy_main(void);
