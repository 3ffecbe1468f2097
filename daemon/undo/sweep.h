/* Freeing the checkpoints of workspaces that are gone, and the oldest once all of them together
 * near their cap. */
#pragma once

/* Has that done in a moment, unless the daemon leaves first. */
void sweep_soon(void);
