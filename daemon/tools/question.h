/* Structured questions: {questions: [{question, options: [...], multiple}]}. A response holds
 * `answers`, one list of strings for each question, or else `reply: "reject"`. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

#define KIND_QUESTION "question"

/* Checks what a client sent against the request, and gives its answers, or NULL if it declined.
 * The caller owns *out, also on failure. */
bool question_read_reply(json_object *request, json_object *body, json_object **out, struct err *e);
/* Appends the answers in words. */
void question_add_answers(json_object *request, json_object *answers, struct buf *out);
