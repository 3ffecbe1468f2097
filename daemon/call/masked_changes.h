/* Composing a change for a caller who has seen the files only with their secrets masked. */
#pragma once

#include "daemon/call/file_changes.h"

/* As set->ops->compose, for files that are loaded. A mask in the call's input matches the secret
 * that it stands for, and keeps it in its file. No error shows a secret, or part of one. */
bool masked_changes_compose(struct changes *set, struct buf *report, struct err *e);
