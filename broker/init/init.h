/* The init: the first process of a sandbox, which supervises its one command. */
#pragma once

/* What `zuno-broker init` runs; broker/base/setup.h has its protocol. If it cannot get ready, it
 * sends no frame, and says why on standard error. */
_Noreturn void init_main(void);
