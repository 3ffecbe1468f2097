/* The question on a host that cannot confine. */
#include "client/terminal/native_offer.h"

#include "client/say.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <termios.h>

static const char explanation[] =
	"\nCommands can still run natively, with your full access to files and the network.\n"
	"That is not confinement. Permission rules and asks still apply.\n\n"
	"  y  run natively this time\n"
	"  a  always: also save sandbox.backend: native in your global configuration\n"
	"  n  exit\n\n";

/* The first letter of the answer. */
static char ask(void)
{
	static const char *const answers[] = { "y", "yes", "a", "always", "n", "no" };
	for (;;) {
		char line[LINE_MAX] = "";
		fputs("Run this session natively? [y/a/n] ", stderr);
		if (read(STDIN_FILENO, line, sizeof(line) - 1) <= 0)
			fputs("\n", stderr);
		line[strcspn(line, "\r\n")] = 0;
		for (size_t i = 0; i < COUNT(answers); i++)
			if (strcasecmp(*line ? line : "n", answers[i]) == 0)
				return *answers[i];
	}
}

static void save(struct app *app)
{
	AUTO(json) json_object *body = app_body(app, NULL);
	AUTO(json) json_object *saved = NULL;
	struct err e;
	if (api_call(&app->api, "POST", "/api/config/native", body, &saved, &e))
		say("saved sandbox.backend: native in %s", json_str(saved, "path"));
	else
		say("running natively this time only, because the setting was not saved: %s",
		    e.msg);
}

bool offer_native(struct app *app, json_object *preflight, struct err *e)
{
	err_set(e, ERR_SANDBOX, 0, "%s", json_str(preflight, "refusal"));
	if (!json_flag(preflight, "mayOfferNative") || !isatty(STDIN_FILENO) ||
	    !isatty(STDERR_FILENO))
		return false;
	tcflush(STDIN_FILENO, TCIFLUSH); /* what was typed before the offer is no answer to it */
	say("this host cannot confine commands: %s",
	    json_str(json_at(json_at(preflight, "sandbox"), "fallbackReason"), "detail"));
	fputs(explanation, stderr);
	char answer = ask();
	if (answer == 'n')
		return false;
	if (answer == 'a')
		save(app);
	json_set_str(app->invocation, "sandboxBackend", "native");
	json_set_bool(app->invocation, "sandboxBackendAnswered", true);
	return true;
}
