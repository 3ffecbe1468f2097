/* Agents: what each may use. A contract only narrows. */
#pragma once

#include "daemon/config/config.h"

#define DEFAULT_AGENT "build"

struct contract {
	const char *name, *description;
	const char *prompt; /* added to the system prompt; may be NULL */
	const char *model;  /* NULL for the configured one */
	bool read_only;
	bool delegate; /* may be the target of `task` */
	/* The agent's own rule layer, from its definition. */
	const struct config_rule *rules;
	size_t rule_count;
	const char *permission_mode; /* stricter than the configured one, or NULL for that */
	/* The same agent in config_trusted, which this one never exceeds; NULL if there is none. */
	const struct contract *trusted;

	/* What contract_grants decides by. */
	unsigned usual_tools;  /* the groups that it has unless its definition says otherwise */
	unsigned tool_ceiling; /* the groups that its definition can give it */
	json_object *tools;    /* its definition's list or switches; may be NULL */
};

/* The result lives as long as c. An unknown name is ERR_CONFIG, and lists the known ones. */
bool contract_find(struct config *c, const char *name, const struct contract **out, struct err *e);
/* Every agent, built-in ones first. */
const struct contract *contract_list(struct config *c, size_t *count);
/* Whether the contract names the tool. One that it does not is neither offered nor admitted. */
bool contract_grants(const struct contract *a, const char *tool);
/* Whether it could name a tool that is known only at run time. */
bool contract_may_grant_runtime(const struct contract *a);
/* {name, description, readOnly, delegate, model, builtIn, tools}, with the built-in tools only. */
json_object *contract_json(const struct contract *a);
