/* Giving up privilege for good. */
#pragma once

#include "common/err.h"

/* Drops every capability, and sets no_new_privs so that no exec brings one back. */
bool privilege_drop(struct err *e);
