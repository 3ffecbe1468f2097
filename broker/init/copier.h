/* The one process of a template: it makes an init for each INIT_COPY. See broker/base/setup.h.
 */
#pragma once

_Noreturn void copier_main(void);
