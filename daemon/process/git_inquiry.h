/* Running Git for the question that a judgement left open. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/permission/shell/git/facts.h"

/* Before each judgement. Makes *f if it is NULL, and has it work under this authority. */
struct git_facts *git_facts_use(struct git_facts **f, struct authority *a);
/* Ends a question that is being answered, with no callback. */
void drop_git_facts(struct git_facts **f);
/* False if no question is open, or f is NULL. Otherwise runs Git, confined and read-only where
 * there is a sandbox, and calls back once, never before this returns. */
bool git_facts_inquire(struct git_facts *f, void (*done)(void *data), void *data);
