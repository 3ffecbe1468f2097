/* Sandboxes built ahead of the commands that will need them. */
#pragma once

#include "broker/linux/sandbox.h"
#include "broker/lookup.h"

/* A build competes for the CPU with the command and with the daemon's next request. So it waits
 * until the command is over and answered, or has turned out to be a long one. Only when commands
 * come back to back does it start at once. */
enum { SPARE_AFTER_START_MS = 20, SPARE_AFTER_END_MS = 2 };

/* Builds one for this policy after delay_ms, or four while commands are hurried, unless they are
 * there and still fit. An earlier order for the same policy is replaced. The flags are those of
 * lookup_start. Failures are left for the command to meet. */
void spares_build_later(const struct sandbox_policy *p, unsigned flags, uint64_t delay_ms);
/* A spare, perhaps still being built, that is just what sandbox_start would build now. The caller
 * must adopt or close it at once. NULL if there is none. *hurried tells whether the last order was
 * so recent that commands are coming faster than sandboxes can be built between them. */
struct sandbox *spares_take(const struct sandbox_policy *p, bool native,
			    const struct buf *blueprint, bool *hurried);
/* Discards a session's spares; with NULL, all. */
void spares_release(const char *session);
