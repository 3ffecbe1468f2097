/* The report of `zuno debug sandbox`. */
#pragma once

#include "daemon/authority/authority.h"

/* Tries a command under an authority that was loaded with `diagnose`. If none can be started,
 * returns the report, which the caller owns. Otherwise NULL, and `done` fires once, later. */
json_object *diagnosis_start(struct authority *a,
			     void (*done)(void *data, json_object *take_report), void *data);
