/* The one process of a template: it makes a stage for each STAGE_COPY. See broker/base/setup.h.
 */
#pragma once

_Noreturn void copier_main(void);
