/* Matching one command against the `shell` rules. */
#pragma once

#include "daemon/format/bash/run.h"
#include "daemon/permission/rules.h"

struct command_ruling {
	const struct rule_entry *matched;
	const struct rule *hidden; /* the strictest later rule that its unknown parts could match */
};

/* An allow sees the command only as written; an ask or a deny also sees its respellings. */
struct command_ruling command_rule(const struct ruleset *rules, const char *permission,
				   const struct run *run);
/* The pattern that "always" would save: the program and its subcommand. NULL if none is safe. */
const char *command_always(const struct run *run);
