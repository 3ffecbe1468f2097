/* What the files that build a configuration share. Others use config.h. */
#pragma once

#include "daemon/base/digest.h"
#include "daemon/config/config.h"
#include "daemon/config/inputs.h"
#include "daemon/config/keys.h"

enum layer_kind { LAYER_USER, LAYER_PROJECT, LAYER_MANAGED };

/* One file, variable or flag. */
struct layer {
	struct layer *next;
	enum layer_kind kind;
	char *source;	    /* its path or name */
	char *directory;    /* where a relative {file:} starts */
	json_object *value; /* NULL if it is held */
	/* For a project's file: */
	struct digest digest;
	bool trusted;
	bool held; /* it came from an agent's work */
};

/* Where a value came from. */
struct origin {
	const struct layer *layer;
	char *written; /* the text before its references were replaced; NULL if it had none */
};

struct config {
	unsigned refs;
	char *directory, *worktree;
	char *project; /* the topmost directory whose files are project layers */
	struct dirs dirs;
	struct layer *layers; /* lowest first */
	json_object *merged;
	struct config *trusted;	  /* borrows the layers */
	struct lh_table *origins; /* by the address of a value */
	json_object *requests;	  /* what was left out until `zuno trust` */
	struct inputs inputs;
	struct strv places, warnings, credentials;
	struct attachment *attachments;
	size_t attachment_count;
};

/* config.c. A configuration with its directories, but no layer yet. */
struct config *config_new(const struct invocation *i);

/* load.c. A preview treats every project file as untrusted, and holds none of them. */
bool config_build(const struct invocation *i, bool preview, struct config **out, struct err *e);

/* sources.c. Finds and parses every layer. */
bool sources_read(struct config *c, const struct invocation *i, bool preview, struct err *e);
/* Sets c->worktree and c->project. */
void sources_find_project(struct config *c);

/* references.c. */
bool reference_in(json_object *value);
/* Replaces each {env:} and {file:} in a layer. */
bool references_resolve(struct config *c, struct layer *l, const struct strv *env, struct err *e);

/* validate.c. Where references are unresolved, their text is not judged. */
bool validate_layer(json_object *value, bool resolved, struct err *e);

/* consistency.c. Checks what only the merged whole can show. */
bool consistency_check(const struct config *c, struct err *e);

/* project.c. Removes what a project's layer may not set yet, and fails on what it never may. */
bool project_restrict(struct config *c, struct layer *l, struct err *e);

/* rules.c. Refuses keys that govern nothing, and turns the `tools` switch into rules. */
bool rules_fold(json_object *layer, struct err *e);
/* Any name may be a runtime tool's, so another program's word for a built-in one only warns. */
void rules_warn(struct config *c, const struct layer *l);

/* merge.c. */
struct lh_table *origins_new(void);
/* `written` may be NULL, and counts only the first time. */
void origin_set(struct config *c, json_object *value, const struct layer *l, const char *written);
/* NULL for a value that no layer gave. An object's is the last layer to set anything in it. */
struct origin *origin_of(const struct config *c, json_object *value);
/* Lays a valid layer over c->merged. */
void merge_layer(struct config *c, const struct layer *l);
