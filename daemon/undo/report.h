/* Telling the user and the model what a restoration did, or would do. */
#pragma once

#include "daemon/undo/restore.h"

/* {files, restored, deleted, conflicts, notCaptured}, as the API has them. The caller owns it. */
json_object *report_result(const struct restore_plan *plan);
/* Appends what the model is told. */
void report_note(const struct restore_plan *plan, enum step_kind kind, struct buf *note);
