/* Showing what a text holds that is most like what was sought in vain. */
#pragma once

#include "common/err.h"
#include "daemon/format/edit/lines.h"

/* Fills e with `problem` and the nearest lines, numbered, and is false. Takes linear time. */
bool nearest_fail(struct slice text, struct slice sought, const char *problem, struct err *e);
