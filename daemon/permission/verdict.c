/* Folding what each part of the gate finds into one verdict.
 *
 * Rules, guards and parent gates each report findings, in any order. The verdict keeps the
 * strictest action among them, so no finding can lift another. That is what lets a subagent or an
 * untrusted project add rules safely, and what makes a deny hold in every mode. */
#include "daemon/permission/verdict.h"

#include "common/mem.h"
#include "common/text.h"
#include "daemon/permission/rules.h"

#include <assert.h>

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

/* Whether an ask that takes in this finding keeps patterns for "always" to save.
 *
 * An ask with such patterns can be answered for the rest of the session, and can itself be settled
 * unseen by an earlier "always". Either settles the whole ask, so it is safe only if every piece
 * qualifies. One piece that does not leaves the ask with no patterns at all: otherwise a saved
 * `make *` would also settle what a guard had to say about the same line. */
static bool may_save(const struct ask *ask, const struct gate *g, const struct finding *f)
{
	/* A guard's finding has no pattern, and neither has a command with an unknown part. */
	bool has_pattern = f->always;
	/* Once a piece has had none, the list is empty, and no later piece may start it again. */
	bool earlier_had_patterns = ask->always.count || !ask->patterns.count;
	/* Nobody can give a standing answer for a piece that the ask has no room to show. */
	bool is_shown =
		ask->patterns.count < ASK_PIECES_MAX || strv_has(&ask->patterns, f->resource);
	/* A person must confirm each loss of work, and strict mode promises to ask every time. */
	bool asks_afresh = ask->human_only || g->mode == PERMISSION_STRICT;
	return has_pattern && earlier_had_patterns && is_shown && !asks_afresh;
}

/* A verdict has one ask for each permission, which lists the pieces that need it. */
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

	if (may_save(ask, g, f))
		strv_add_once(&ask->always, f->always);
	else
		drop_strv(&ask->always);
	assert(!ask->human_only || !ask->always.count);

	/* Harmless pieces must not crowd out the one that a person has to confirm. */
	if (ask->patterns.count < (f->human_only ? 2 * ASK_PIECES_MAX : ASK_PIECES_MAX))
		strv_add_once(&ask->patterns, f->resource);
	add_concern(ask, f);
}

/* The action of a finding under the gate's mode. allow_all skips asks, but never a deny. A finding
 * whose action was left at zero denies, so that a mistake in the gate fails closed. */
static enum action effective_action(const struct gate *g, const struct finding *f)
{
	if (f->action == ACTION_ASK && g->mode == PERMISSION_ALLOW_ALL)
		return ACTION_ALLOW;
	return f->action ?: ACTION_DENY;
}

/* Whether a finding becomes the one that the verdict cites. A stricter one always does, and a
 * looser one never. Between equals the action is the same either way, so only the wording is at
 * stake: a reason that needs a person tells the most, then a guard's, then that of the strictest
 * rule. */
static bool becomes_cited(const struct verdict *v, const struct finding *f, enum action effective,
			  bool is_strictest_rule)
{
	if (effective != v->action)
		return effective > v->action;
	bool first_for_person = f->human_only && effective == f->action && !verdict_needs_human(v);
	bool cites_guard = v->action != ACTION_ALLOW && v->by_guard;
	return first_for_person || (is_strictest_rule && !cites_guard);
}

void verdict_add(struct verdict *v, const struct gate *g, const struct finding *f)
{
	enum action before = v->action, effective = effective_action(g, f);
	bool by_rule = f->rule && !f->why;
	/* Whatever was answered so far did not cover this finding. */
	v->admitted = false;
	v->rule_action = v->rule_action ?: ACTION_ALLOW;
	bool is_strictest_rule = by_rule && f->rule->action > v->rule_action;
	if (is_strictest_rule || (by_rule && !v->rule)) {
		v->rule_action = f->rule->action;
		v->rule = f->rule;
	}
	if (becomes_cited(v, f, effective, is_strictest_rule)) {
		free(v->permission);
		free(v->resource);
		free(v->reason);
		v->action = effective;
		v->permission = xstrdup(f->permission);
		v->resource = xstrdup(f->resource);
		v->reason = explain(f, effective);
		v->by_guard = f->why;
	}
	/* No answer can admit a denied call, so it keeps neither asks nor the right to write Git.
	 */
	if (v->action == ACTION_DENY) {
		drop_asks(v);
		v->git_metadata = false;
	} else if (effective == ACTION_ASK) {
		add_ask(v, g, f);
	}
	/* The verdict never loosens, and an ask always comes with a question that someone must
	 * answer. */
	assert(v->action >= before && v->action >= effective);
	assert(effective != ACTION_ASK || v->action == ACTION_DENY || v->ask_count);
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
