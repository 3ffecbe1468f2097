/* A session's goal: an objective that the model keeps working at, within a budget.
 *
 * It is stored as {objective, status, turns, maxTurns, tokens, maxTokens, tokensBefore}. Its status
 * is active, paused (on an ask), stopped, exhausted, blocked or complete. Everything here belongs
 * inside a transaction. */
#pragma once

#include "common/scope.h"

/* The model has answered: true if a message was added that has it go on. */
bool goal_continue(const char *session);
/* A call has begun, or ceased, to wait on an ask. */
void goal_await(const char *session, bool waiting);
/* The turn was interrupted or failed. */
void goal_halt(const char *session);
