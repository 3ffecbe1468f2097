/* The stage: the process that supervises one command. See broker/setup.h. */
#pragma once

_Noreturn void stage_main(void);
