/* The init: the process that supervises one command. See broker/base/setup.h. */
#pragma once

#include "broker/base/setup.h"

_Noreturn void init_main(void);

/* Its steps, which a copier shares. The first closes all but an init's descriptors. */
bool init_enter(const char *process_name, struct err *e);
bool init_read_setup(struct setup *out, struct err *e);
_Noreturn void init_run(struct setup *take_setup);
/* Leaves without a frame, and says why on standard error. */
_Noreturn void init_abort(const struct err *e);
