/* A unified diff as the API's `hunks`, so that no client has to parse one. */
#pragma once

#include "common/json.h"

/* An array, which the caller owns; openapi.json describes a Hunk.
 *
 * Hunks are made from the finished text, and not beside it. Secrets are masked in that text, where
 * one that spans lines can still be found, so the hunks cannot show more than the text does. It
 * also gives hunks to the diffs that were stored as text alone. */
json_object *diff_hunks(const char *diff);
