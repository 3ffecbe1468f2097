/* Recognising a host that forbids namespaces, and naming its repair. */
#pragma once

#include "common/strv.h"

/* Whether bubblewrap's complaint is of a refusal by the host's policy, and not some other failure.
 * If so, adds the repair for this very host. */
bool remedy_find(const char *complaint, struct strv *remedies);
