/* Printing a session's audit trail. */
#pragma once

#include "client/api.h"

/* As text, or as a JSON array with no newline after it. */
bool audit_print(struct api *api, const char *session, bool json, struct err *e);
