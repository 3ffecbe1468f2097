/* What an entered line does. */
#include "client/terminal/commands.h"

#include "client/terminal/follow.h"
#include "common/mem.h"

static void command_compact(struct app *app, UNUSED const char *argument)
{
	app_call(app, (struct app_call){ "/compact", app_body(app, NULL), .aside = true });
}

static void command_exit(struct app *app, UNUSED const char *argument)
{
	app->leaving = true;
}

const struct command commands[] = {
	{ "/help", NULL, "list the commands and keys", command_help, false },
	{ "/agent", "[NAME]", "switch the agent", command_agent, false },
	{ "/plan", "[PROMPT]", "switch to the plan agent, which only reads", command_plan, false },
	{ "/work", "[PROMPT]", "switch back to an agent that makes changes", command_work, false },
	{ "/model", "[PROVIDER/MODEL]", "switch the model", command_model, false },
	{ "/sessions", "[ID]", "switch to another session", command_sessions, false },
	{ "/new", NULL, "start a new session", command_new, false },
	{ "/compact", NULL, "replace the history with a summary", command_compact, true },
	{ "/diff", NULL, "show what this session has changed", command_diff, true },
	{ "/undo", NULL, "revert what the last turn changed", command_undo, true },
	{ "/redo", NULL, "bring back what was undone", command_redo, true },
	{ "/permissions", NULL, "show the sandbox and the rules", command_permissions, false },
	{ "/exit", NULL, "leave; a running turn goes on", command_exit, false },
	{ "/quit", .run = command_exit },
	{ "/detach", .run = command_exit },
	{ 0 },
};

/* A path such as /etc/hosts starts a prompt. */
static bool is_command(const char *text)
{
	return *text == '/' && text[1 + strcspn(text + 1, "/ \n")] != '/';
}

static void run_command(struct app *app, const char *text)
{
	AUTO(mem) char *name = xstrndup(text, strcspn(text, " \n"));
	AUTO(mem)
	char *argument = xstrdup(text + strlen(name) + strspn(text + strlen(name), " \n"));
	for (char *end = argument + strlen(argument); end > argument && end[-1] == ' ';)
		*--end = 0;
	const struct command *c = commands;
	while (c->name && !str_eq(c->name, name))
		c++;
	AUTO(mem) char *problem = NULL;
	if (!c->name)
		problem = xformat("There is no command %s; /help lists them. Start with a space to "
				  "send it as a prompt.",
				  name);
	else if (*argument && !c->argument)
		problem = xformat("%s takes no argument.", name);
	else if (c->needs_session && !app->session)
		problem = xformat("%s has nothing to work on yet: this session is empty.", name);
	if (problem)
		transcript_error(&app->transcript, problem);
	else
		c->run(app, argument);
}

static void shell_on_reply(struct app *app, json_object *reply, UNUSED json_object *body)
{
	transcript_own_result(&app->transcript, json_at(reply, "data"));
}

static void shell_on_failure(struct app *app, const struct err *e, UNUSED json_object *body)
{
	transcript_own_result(&app->transcript, NULL);
	transcript_error(&app->transcript, e->msg);
}

static void run_shell(struct app *app, const char *command)
{
	json_object *body = app_body(app, json_strings("tool", "shell"));
	json_set(body, "input", json_strings("command", command));
	app->transcript.own_command = xstrdup(command);
	app_call(app, (struct app_call){ "/tool", body, .aside = true, .on_reply = shell_on_reply,
					 .on_failure = shell_on_failure });
}

/* One that has left the outbox did arrive, and only the answer was lost. */
static void prompt_on_failure(struct app *app, const struct err *e, json_object *body)
{
	JSON_EACH (sent, app->outbox) {
		if (sent != body)
			continue;
		json_object_array_del_idx(app->outbox, sent_index, 1);
		transcript_error(&app->transcript, e->msg);
		app_restore(app, json_str(json_at(body, "prompt"), "text"));
	}
}

static void send_prompt(struct app *app, json_object *line)
{
	json_object *body = app_body(app, json_strings("delivery", json_str(line, "delivery")));
	json_set(body, "prompt", json_strings("text", json_str(line, "text")));
	json_push(app->outbox, json_object_get(body));
	app_call(app, (struct app_call){ "/prompt", body, .on_failure = prompt_on_failure });
}

static json_object *take_line(struct app *app)
{
	json_object *line = json_object_get(json_object_array_get_idx(app->lines, 0));
	json_object_array_del_idx(app->lines, 0, 1);
	return line;
}

static void session_on_made(struct app *app, json_object *reply, UNUSED json_object *body)
{
	if (json_str(json_at(reply, "data"), "id"))
		follow_new(app, json_at(reply, "data"));
	else
		json_object_put(take_line(app));
}

static void session_on_failure(struct app *app, const struct err *e, UNUSED json_object *body)
{
	AUTO(json) json_object *line = take_line(app);
	transcript_error(&app->transcript, e->msg);
	app_restore(app, json_str(line, "text"));
}

static void make_session(struct app *app)
{
	json_object *body =
		json_strings("agent", json_str(app->preflight, "agent"), "model", app->model);
	app_call(app, (struct app_call){ "/api/session", app_body(app, body),
					 .on_reply = session_on_made,
					 .on_failure = session_on_failure });
}

bool commands_step(struct app *app)
{
	if (!json_count(app->lines) || app->awaited || app->link.joining)
		return false;
	const char *text = json_str(json_object_array_get_idx(app->lines, 0), "text");
	if (*text == '!' && app->transcript.own_command)
		return false;
	if (!is_command(text) && !app->session) {
		make_session(app);
		return true;
	}
	AUTO(json) json_object *line = take_line(app);
	follow_hurry(app);
	if (is_command(text))
		run_command(app, text);
	else if (*text == '!')
		run_shell(app, text + 1 + strspn(text + 1, " "));
	else
		send_prompt(app, line);
	return true;
}
