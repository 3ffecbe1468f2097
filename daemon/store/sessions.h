/* Stored sessions. One is shown as {id, title, location: {directory}, agent, model, kind,
 * parentID, time: {created, updated, archived}, usage, cost, context}. */
#pragma once

#include "common/json.h"

/* The caller owns *out. An unknown id is ERR_NOT_FOUND. */
bool sessions_get(const char *id, json_object **out, struct err *e);
