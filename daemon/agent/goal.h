/* A session's goal: an objective that the model keeps working at, within a budget.
 *
 * It is stored as {objective, status, turns, maxTurns, tokens, maxTokens, tokensBefore}. Its status
 * is active, paused (on an ask), stopped, exhausted, blocked or complete. Everything here belongs
 * inside a transaction. */
#pragma once

#include "common/json.h"

extern const struct tool tool_goal;

/* The model has answered: true if a message was added that has it go on. */
bool goal_continue(const char *session);
/* A request was made or answered: the goal of each session in which it shows is paused for as long
 * as any call waits there. */
void goal_follow_asks(json_object *request);
/* The turn was interrupted, failed or lost in a crash. No reply to an ask brings the goal back. */
void goal_halt(const char *session);
