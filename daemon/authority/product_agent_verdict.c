/* Judging a task for another vendor's agent. */
#include "daemon/authority/product_agent_verdict.h"

#include "daemon/permission/verdict.h"

json_object *product_agent_find(const struct config *c, const char *name)
{
	json_object *entry = name ? json_at(config_get(c, "productAgent"), name) : NULL;
	return entry && !config_entry_is_off(entry) ? entry : NULL;
}

void product_agent_judge(const struct authority *a, const char *name, struct verdict *v)
{
	bool confined = json_flag(product_agent_find(a->config, name), "sandbox");
	struct finding f = { ACTION_ASK, "task", name, .human_only = true };
	if (confined) {
		f.why = "It starts another vendor's agent in the sandbox, where no rule governs it.";
	} else if (!a->gate.read_only) {
		f.why = "It starts another vendor's agent with no sandbox, and no rule governs it.";
	} else {
		f.action = ACTION_DENY;
		f.why = "This session is read-only, and that agent would have no sandbox; give its "
			"entry \"sandbox\": true.";
	}
	/* allow_all leaves the sandbox standing, so it does not skip the ask that leads out of it.
	 */
	struct gate gate = a->gate;
	if (gate.mode == PERMISSION_ALLOW_ALL && !gate.native && !confined)
		gate.mode = PERMISSION_STANDARD;
	gate_judge(&a->gate, "task", name, NULL, true, v);
	verdict_add(v, &gate, &f);
}
