/* What sessions need when the daemon starts and stops. */
#pragma once

#include "common/err.h"

/* Adds `goal`, `task` and `job` to the tools. Once, at start-up. */
void agent_register_tools(void);
/* After store_open: closes what an earlier daemon left open. Nothing resumes by itself. */
bool agent_recover(struct err *e);
/* Interrupts every turn, call and background command. host_busy turns false once all is recorded.
 */
void agent_stop_all(void);
