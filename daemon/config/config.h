/* The merged, validated configuration for one invocation. */
#pragma once

#include "daemon/config/invocation.h"

/* Shared, and not changed once made. */
struct config;

/* Blocks, on the loop. While nothing that it read has changed, it gives the same object again for
 * the price of a few stats. Failures are ERR_CONFIG. */
bool config_load(const struct invocation *i, struct config **out, struct err *e);
/* The steps of config_load, of which only config_refresh blocks, and only it may run off the loop.
 * config_recall gives a reference to the one last remembered for i, or NULL. config_refresh leaves
 * *out alone if that one is still current, and otherwise reads a new one into it. */
struct config *config_recall(const struct invocation *i);
bool config_refresh(const struct invocation *i, struct config *known, struct config **out,
		    struct err *e);
void config_remember(const struct invocation *i, struct config *c);
struct config *config_ref(struct config *c);
void drop_config(struct config **c);

/* By dotted key, such as "sandbox.mode": the merged value, or else the key table's default. */
json_object *config_get(const struct config *c, const char *key);
const char *config_str(const struct config *c, const char *key);
int64_t config_int(const struct config *c, const char *key);
bool config_bool(const struct config *c, const char *key);
/* Appends a list of paths, clean and absolute: `~` is home, and relative is to the workspace. */
void config_paths(const struct config *c, const char *key, struct strv *out);
/* The layer that set the key; NULL if none did. */
const char *config_source(const struct config *c, const char *key);

/* Checks MCP servers that come from elsewhere, as the key `mcp` would be. */
bool config_check_mcp(json_object *servers, struct err *e);
/* Whether an entry of mcp, lsp, formatter or productAgent is switched off. */
bool config_entry_is_off(json_object *entry);

/* The root of the Git worktree that holds the workspace, or else the workspace. */
const char *config_worktree(const struct config *c);
/* Every place that this configuration was or could be read from, which no agent may write. Some
 * do not exist, and some may be links. */
const struct strv *config_inputs(const struct config *c);
/* The variables that {env:} reads into an API key or a header, which commands must not get. */
const struct strv *config_variables(const struct config *c);
/* What the user should hear, such as that a project's settings await `zuno trust`. */
const struct strv *config_warnings(const struct config *c);
/* For what only the gate can tell of c, before any of it is shown. */
void config_warn(struct config *c, char *take_warning);

/* The rules, modes and agents as they would be without the project's untrusted files. A call must
 * pass those too, which is why such a file can only tighten. NULL if none of them has a say in
 * these. It lives as long as c. */
struct config *config_trusted(const struct config *c);

/* One pattern of permission.rules or of the `tools` switch, as written. */
struct config_rule {
	const char *permission, *pattern, *action;
	const char *source;
	enum {
		RULE_TRUSTED,
		RULE_UNTRUSTED, /* from a project not yet trusted */
		RULE_MANAGED,	/* final over every other rule, an agent's too */
	} standing;
};

/* The rules in an agent's definition, or with NULL the merged ones that all agents share. They are
 * in the order of evaluation, which has the managed ones last. The caller frees the array, whose
 * strings live as long as c. */
struct config_rule *config_list_rules(const struct config *c, const char *agent, size_t *count);

/* Keeps something that was derived from c for as long as c lives. `release` also identifies it. */
void config_attach(struct config *c, void (*release)(void *), void *take_data);
/* NULL if nothing was attached with this function. */
void *config_attached(const struct config *c, void (*release)(void *));

/* For `zuno debug config`: the layers, the merged values with secrets masked, and their sources. */
json_object *config_describe(const struct config *c);

/* These bracket each call that can write to the workspace, so that a project config which appears
 * meanwhile stays unloaded until `zuno trust`. config_work_end frees its argument. */
struct config_work;
struct config_work *config_work_begin(const struct config *c);
void config_work_end(struct config_work *w);
