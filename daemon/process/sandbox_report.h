/* The report of `zuno debug sandbox`. */
#pragma once

#include "daemon/authority/authority.h"

/* Runs /usr/bin/true as the Shell tool would, where it can, and calls back once, perhaps at once.
 * The authority must have been loaded with `diagnose`. */
void diagnosis_start(struct authority *take_a, void (*done)(void *data, json_object *take_report),
		     void *data);
