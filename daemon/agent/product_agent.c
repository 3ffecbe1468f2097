/* Another vendor's agent command as the target of a `task` call. */
#include "daemon/agent/product_agent.h"

#include "common/mem.h"
#include "daemon/call/foreground.h"

#define PLACEHOLDER "$PROMPT"

enum { DEFAULT_MS = 30 * 60 * 1000, ARGUMENT_MAX = 120 << 10 };

static json_object *entry_of(const struct call *c)
{
	return product_agent_find(c->authority->config, json_str(c->input, "agent"));
}

void product_agent_plan(struct call *c)
{
	const char *name = json_str(c->input, "agent");
	c->title = xformat("%s: %s", name, json_str(c->input, "prompt"));
	c->effect.external = true;
	product_agent_judge(c->authority, name, &c->verdict);
}

/* Puts the prompt where the command asks for it. *input is the prompt if it asks nowhere. */
static bool place_prompt(struct strv *argv, const char *prompt, const char **input, struct err *e)
{
	*input = prompt;
	for (size_t i = 1; i < argv->count; i++) {
		if (!str_eq(argv->items[i], PLACEHOLDER))
			continue;
		if (strlen(prompt) > ARGUMENT_MAX)
			return fail(e, ERR_TOO_LARGE, 0,
				    "the prompt is longer than %d KiB; put its data in a file",
				    ARGUMENT_MAX >> 10);
		/* The space keeps a prompt from passing for an option. */
		free(TAKE(argv->items[i], xformat("%s%s", *prompt == '-' ? " " : "", prompt)));
		*input = NULL;
	}
	return true;
}

void product_agent_run(struct call *c)
{
	AUTO(strv) struct strv argv = { 0 };
	struct launch launch;
	struct err e;
	if (launch_for_entry(c->authority, entry_of(c), &argv, &launch, &e) &&
	    place_prompt(&argv, json_str(c->input, "prompt"), &launch.input, &e)) {
		launch.timeout_ms = json_int(entry_of(c), "timeout", DEFAULT_MS);
		launch.unattended = true;
		foreground_run(c, &launch);
	} else {
		call_fail(c, &e);
	}
}
