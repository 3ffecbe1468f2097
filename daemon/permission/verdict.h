/* Folding what each part of the gate finds into one verdict. */
#pragma once

#include "daemon/permission/gate.h"

/* All of it is borrowed. */
struct finding {
	enum action action;
	const char *permission, *resource;
	const struct rule *rule; /* NULL where a guard, not a rule, speaks */
	const char *why;	 /* whole sentences; NULL to cite the rule */
	const char *always;	 /* the pattern that "always" would save, or NULL */
	bool human_only;
};

/* The admission of a program that a trusted layer names, or that is Zuno's own, and no call's. */
extern const struct verdict verdict_own_program;

/* Applies g's mode to the finding, and keeps the stricter of it and what v holds. */
void verdict_add(struct verdict *v, const struct gate *g, const struct finding *f);
/* The finding that is a rule's own action. */
void verdict_add_rule(struct verdict *v, const struct gate *g, const struct rule *rule,
		      const char *permission, const char *resource, const char *always);
/* The finding of a guard, which no "always" satisfies. */
void verdict_add_guard(struct verdict *v, const struct gate *g, enum action action,
		       const char *permission, const char *resource, const char *why);
/* The risk gate's findings on a piece of a command line. `what` is a noun phrase. */
void verdict_add_catastrophe(struct verdict *v, const struct gate *g, const char *piece,
			     const char *what);
void verdict_add_loss(struct verdict *v, const struct gate *g, const char *piece, const char *what);
/* In strict mode, asks afresh for a side effect. */
void verdict_add_side_effect(struct verdict *v, const struct gate *g, const char *permission,
			     const char *resource);
/* Whether it is admitted, and had an ask under the permission that a person answered. */
bool verdict_approved_by_person(const struct verdict *v, const char *permission);
/* Whether a person must answer one of the asks. */
bool verdict_needs_human(const struct verdict *v);
