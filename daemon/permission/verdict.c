/* Folding what each part of the gate finds into one verdict. */
#include "daemon/permission/verdict.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/permission/rules.h"

enum {
	QUOTED_MAX = 300,    /* bytes of a resource that a reason repeats */
	ASK_PIECES_MAX = 64, /* an ask with more can only be answered once, for the whole call */
	CONCERNS_MAX = 4 * ASK_PIECES_MAX,
};

const struct verdict verdict_own_program = { .action = ACTION_ALLOW, .admitted = true };

const char *action_name(enum action a)
{
	static const char *const names[] = { "deny", "allow", "ask", "deny" };
	return names[a];
}

const char *permission_mode_name(enum permission_mode m)
{
	static const char *const names[] = { "standard", "strict", "allow_all" };
	return names[m];
}

void drop_ask(struct ask *a)
{
	free(a->permission);
	free(a->reason);
	drop_strv(&a->patterns);
	drop_strv(&a->always);
	for (size_t i = 0; i < a->concern_count; i++) {
		free(a->concerns[i].piece);
		free(a->concerns[i].reason);
		free(a->concerns[i].why);
	}
	free(a->concerns);
	*a = (struct ask){ 0 };
}

static void drop_asks(struct verdict *v)
{
	for (size_t i = 0; i < v->ask_count; i++)
		drop_ask(&v->asks[i]);
	free(TAKE(v->asks, NULL));
	v->ask_count = 0;
}

void drop_verdict(struct verdict *v)
{
	drop_asks(v);
	free(v->permission);
	free(v->resource);
	free(v->reason);
	drop_strv(&v->secret_files);
	*v = (struct verdict){ 0 };
}

static char *explain(const struct finding *f, enum action effective)
{
	static const char *const outcomes[] = { "is denied", "is allowed", "needs approval",
						"is denied" };
	struct buf text = { 0 };
	size_t size = strnlen(f->resource, QUOTED_MAX);
	buf_printf(&text, "Permission %s for `", f->permission);
	buf_add(&text, f->resource, f->resource[size] ? text_whole(f->resource, size) : size);
	buf_printf(&text, "%s` %s", f->resource[size] ? "..." : "", outcomes[f->action]);
	if (f->why)
		buf_printf(&text, ". %s", f->why);
	if (f->rule)
		buf_printf(&text, "%s rule %s \"%s\": \"%s\" (source: %s).",
			   f->why ? " See the" : " by the", f->rule->permission, f->rule->pattern,
			   action_name(f->rule->action), f->rule->source);
	if (effective < f->action)
		buf_add_str(&text, " The mode allow_all skips the ask.");
	return buf_take(&text);
}

static void add_concern(struct ask *ask, const struct finding *f)
{
	if (ask->concern_count == CONCERNS_MAX || !strv_has(&ask->patterns, f->resource))
		return;
	AUTO(mem) char *reason = explain(f, ACTION_ASK);
	for (const struct concern *c = ask->concerns; c < ask->concerns + ask->concern_count; c++)
		if (str_eq(c->piece, f->resource) && (!f->human_only || str_eq(c->reason, reason)))
			return;
	*PUSH(ask->concerns, ask->concern_count) =
		(struct concern){ xstrdup(f->resource), TAKE(reason, NULL), f->human_only,
				  xstrdup(f->why), f->rule };
}

static void add_ask(struct verdict *v, const struct gate *g, const struct finding *f)
{
	struct ask *ask = v->asks;
	while (ask < v->asks + v->ask_count && !str_eq(ask->permission, f->permission))
		ask++;
	if (ask == v->asks + v->ask_count) {
		ask = PUSH(v->asks, v->ask_count);
		ask->permission = xstrdup(f->permission);
	}
	if (!ask->reason || f->human_only > ask->human_only) {
		free(ask->reason);
		ask->reason = explain(f, ACTION_ASK);
	}
	ask->human_only |= f->human_only;

	bool room = ask->patterns.count < ASK_PIECES_MAX;
	bool saves = f->always && !ask->human_only && g->mode != PERMISSION_STRICT &&
		     (room || strv_has(&ask->patterns, f->resource)) &&
		     (ask->always.count || !ask->patterns.count);
	if (!saves)
		drop_strv(&ask->always);
	else
		strv_add_once(&ask->always, f->always);
	if (room || (f->human_only && ask->patterns.count < 2 * ASK_PIECES_MAX))
		strv_add_once(&ask->patterns, f->resource);
	add_concern(ask, f);
}

/* Whether a finding, as the mode leaves it, becomes the one that the verdict cites. */
static bool decides(const struct verdict *v, const struct finding *f, enum action effective,
		    bool tops_rules)
{
	if (effective != v->action)
		return effective > v->action;
	/* Of equals, a reason that needs a person tells the most, then a guard's, then that of the
	 * strictest rule. */
	bool first_for_person = f->human_only && effective == f->action && !verdict_needs_human(v);
	bool cites_guard = v->action != ACTION_ALLOW && v->by_guard;
	return first_for_person || (tops_rules && !cites_guard);
}

void verdict_add(struct verdict *v, const struct gate *g, const struct finding *f)
{
	bool skipped = f->action == ACTION_ASK && g->mode == PERMISSION_ALLOW_ALL;
	enum action effective = skipped ? ACTION_ALLOW : f->action ?: ACTION_DENY;
	bool by_rule = f->rule && !f->why;
	v->admitted = false;
	v->rule_action = v->rule_action ?: ACTION_ALLOW;
	bool tops_rules = by_rule && f->rule->action > v->rule_action;
	if (tops_rules || (by_rule && !v->rule)) {
		v->rule_action = f->rule->action;
		v->rule = f->rule;
	}
	if (decides(v, f, effective, tops_rules)) {
		free(v->permission);
		free(v->resource);
		free(v->reason);
		v->action = effective;
		v->permission = xstrdup(f->permission);
		v->resource = xstrdup(f->resource);
		v->reason = explain(f, effective);
		v->by_guard = f->why;
	}
	if (v->action == ACTION_DENY) {
		drop_asks(v);
		v->git_metadata = false;
	} else if (effective == ACTION_ASK) {
		add_ask(v, g, f);
	}
}

void verdict_add_rule(struct verdict *v, const struct gate *g, const struct rule *rule,
		      const char *permission, const char *resource, const char *always)
{
	verdict_add(
		v, g,
		&(struct finding){ rule->action, permission, resource, rule, .always = always });
}

void verdict_add_guard(struct verdict *v, const struct gate *g, enum action action,
		       const char *permission, const char *resource, const char *why)
{
	verdict_add(v, g, &(struct finding){ action, permission, resource, .why = why });
}

void verdict_add_catastrophe(struct verdict *v, const struct gate *g, const char *piece,
			     const char *what)
{
	AUTO(mem) char *why = xformat("It is catastrophic for %s, and no mode allows that.", what);
	verdict_add_guard(v, g, ACTION_DENY, "shell", piece, why);
}

void verdict_add_loss(struct verdict *v, const struct gate *g, const char *piece, const char *what)
{
	AUTO(mem) char *why = xformat("It destroys %s, so a person must confirm it.", what);
	verdict_add(
		v, g,
		&(struct finding){ ACTION_ASK, "shell", piece, .why = why, .human_only = true });
}

void verdict_add_side_effect(struct verdict *v, const struct gate *g, const char *permission,
			     const char *resource)
{
	if (g->mode == PERMISSION_STRICT)
		verdict_add_guard(v, g, ACTION_ASK, permission, resource,
				  "Strict mode asks afresh for every side effect.");
}

bool verdict_denies(const struct verdict *v)
{
	return v->action != ACTION_ALLOW && v->action != ACTION_ASK;
}

bool verdict_approved_by_person(const struct verdict *v, const char *permission)
{
	for (size_t i = 0; v->admitted && i < v->ask_count; i++)
		if (str_eq(v->asks[i].permission, permission))
			return v->asks[i].by_person;
	return false;
}

bool verdict_needs_human(const struct verdict *v)
{
	for (size_t i = 0; i < v->ask_count; i++)
		if (v->asks[i].human_only)
			return true;
	return false;
}

bool gate_grant_covers(const char *permission, const char *saved, const char *pattern)
{
	if (str_eq(saved, pattern) || pattern_match_str(saved, pattern))
		return true;
	const char *rest = str_after(saved, pattern);
	return str_eq(rest, " *") && !permission_takes_paths(permission);
}

void gate_judge(const struct gate *g, const char *permission, const char *resource,
		const char *always, bool side_effect, struct verdict *v)
{
	for (; g; g = g->parent) {
		verdict_add_rule(v, g, ruleset_find_name(g->rules, permission, resource),
				 permission, resource, always);
		if (side_effect)
			verdict_add_side_effect(v, g, permission, resource);
	}
}
