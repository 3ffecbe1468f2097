/* Starting an admitted command. */
#include "daemon/process/launch.h"

#include "common/mem.h"
#include "daemon/process/environment.h"
#include "daemon/process/git_outcome.h"
#include "daemon/sandbox/command_watch.h"
#include "daemon/sandbox/policy.h"

#include <assert.h>

struct running {
	const struct launch_ops *ops;
	void *data;
	struct process *process;
	struct config_work *work;    /* NULL for a command that writes nothing */
	struct command_watch *watch; /* the same, and for a native one */
	struct git_outcome *git;     /* NULL unless Git may write what could not be foreseen */
	struct byte_stream *input, *output, *errors; /* each may be NULL */
	struct outcome outcome;
};

static void running_on_started(void *data, int take_fds[STREAM_COUNT])
{
	struct running *r = data;
	if (r->ops->on_started)
		r->ops->on_started(r->data, take_fds);
	if (r->input)
		byte_stream_attach(r->input, -1, TAKE(take_fds[STREAM_IN], -1));
	byte_stream_close(TAKE(r->input, NULL));
	if (r->ops->on_output)
		r->output = byte_stream_read(TAKE(take_fds[STREAM_OUT], -1), r->ops->on_output,
					     r->data);
	int *errors = &take_fds[take_fds[STREAM_ERR] >= 0 ? STREAM_ERR : STREAM_OUT];
	if (*errors >= 0) {
		r->errors = byte_stream_new_tail(r->ops->said_max);
		byte_stream_attach(r->errors, TAKE(*errors, -1), -1);
	}
	for (size_t i = 0; i < STREAM_COUNT; i++)
		drop_fd(&take_fds[i]);
}

static void running_on_note(void *data, const char *note)
{
	struct running *r = data;
	if (r->ops->on_note)
		r->ops->on_note(r->data, note);
}

static void running_on_verified(void *data, const char *failure)
{
	AUTO(mem) struct running *r = data;
	if (failure && r->outcome.kind == OUTCOME_EXITED)
		r->outcome =
			(struct outcome){ OUTCOME_EXITED, r->outcome.code ?: 1, xstrdup(failure) };
	else if (failure)
		running_on_note(r, failure);
	byte_stream_drain(r->output);
	AUTO(mem) char *said = r->errors ? byte_stream_tail_text(r->errors) : NULL;
	byte_stream_close(r->input);
	byte_stream_close(r->output);
	byte_stream_close(r->errors);
	r->ops->on_exit(r->data, &r->outcome, said ?: "");
	drop_outcome(&r->outcome);
	process_free(r->process);
}

static void running_on_checked(void *data)
{
	struct running *r = data;
	config_work_end(r->work);
	if (!r->git || !git_outcome_check(r->git, running_on_verified, r))
		running_on_verified(r, NULL);
}

static void running_on_exit(void *data, const struct outcome *o)
{
	struct running *r = data;
	r->outcome = (struct outcome){ o->kind, o->code, xstrdup(o->reason) };
	if (o->kind == OUTCOME_NOT_RUN)
		authority_doubt_backend();
	if (r->watch)
		command_watch_end(r->watch);
	else
		running_on_checked(r);
}

static void running_on_ready(void *data, const char *refusal)
{
	struct running *r = data;
	struct outcome why_not = { .kind = OUTCOME_NOT_RUN, .reason = (char *)refusal };
	if (refusal || !process_start(r->process, &why_not))
		running_on_exit(r, &why_not);
}

static void prepare(const struct authority *a, enum policy_use use, const struct launch *l,
		    struct prepared_command *c)
{
	*c = (struct prepared_command){
		.native = l->host || resolution_is_native(&a->resolution),
		.directory = xstrdup(l->directory ?: a->policy.confinement.workspace),
		.umask = a->invocation->umask,
		.limits = xstrdup(a->invocation->limits),
		.stdio = l->stdio | (l->input ? STDIO_INPUT : 0),
		.rows = l->rows,
		.columns = l->columns,
		.timeout_ms = l->timeout_ms,
	};
	strv_extend(&c->argv, l->argv->items);
	policy_for(&a->policy, use, &c->policy);
	environment_build(a, l, &c->env);
	if (use == POLICY_GIT)
		environment_for_git(&c->env);
}

struct process *launch_start(struct authority *a, const struct verdict *admitted,
			     const struct launch *l, const struct launch_ops *ops, void *data,
			     struct err *e)
{
	static const struct process_ops relay = { running_on_started, running_on_note,
						  running_on_exit };
	static const struct command_watch_ops watch_ops = { running_on_ready, running_on_note,
							    running_on_checked };
	if (!admitted->admitted || verdict_denies(admitted)) {
		err_set(e, ERR_DENIED, 0, "the command was not admitted");
		return NULL;
	}
	if (a->resolution.kind == RESOLUTION_REFUSED && !l->host) {
		err_set(e, ERR_SANDBOX, 0, "%s", a->resolution.refusal);
		return NULL;
	}
	enum policy_use use = l->read_only	       ? POLICY_HELPER
			      : admitted->git_metadata ? POLICY_GIT
						       : POLICY_COMMAND;
	AUTO(command) struct prepared_command command = { 0 };
	prepare(a, use, l, &command);

	AUTO(mem) struct running *r = NEW(struct running);
	*r = (struct running){ .ops = ops, .data = data };
	if (!(r->process = process_new(&command, &relay, r, e)))
		return NULL;
	if (l->input) {
		r->input = byte_stream_new(NULL, NULL, NULL);
		byte_stream_write(r->input, l->input, strlen(l->input));
	}
	bool writes = !l->read_only && (command.native || command.policy.writable.count);
	/* A native server is the user's own, and while it idles the user may write a config. */
	if (writes && !(l->host && l->resident))
		r->work = config_work_begin(a->config);
	r->git = git_outcome_begin(l->git_facts, a);
	/* A watched command starts once the watch has noted what it must not change. */
	if (writes && !command.native) {
		r->watch = command_watch_begin(&a->policy, &command.policy, use == POLICY_GIT,
					       &watch_ops, r);
	} else {
		UNUSED bool started = process_start(r->process, &r->outcome);
		assert(started);
	}
	return TAKE(r, NULL)->process;
}

bool launch_for_entry(const struct authority *a, json_object *entry, struct strv *argv,
		      struct launch *out, struct err *e)
{
	*out = (struct launch){ .argv = argv,
				.host = !json_flag(entry, "sandbox"),
				.environment = json_at(entry, "environment") };
	if (!out->host && resolution_is_native(&a->resolution))
		return fail(e, ERR_SANDBOX, 0,
			    "its entry says \"sandbox\": true, but this session runs commands with "
			    "no sandbox; confine the session, or remove the key");
	return json_to_strv(json_at(entry, "command"), argv) ||
	       fail(e, ERR_CONFIG, 0, "its command must not hold a NUL character");
}

void launch_describe_end(const char *program, const struct outcome *o, struct buf *out)
{
	if (o->kind == OUTCOME_EXITED)
		buf_printf(out, "%s exited with status %u", program, o->code);
	else if (o->kind == OUTCOME_SIGNALED)
		buf_printf(out, "%s died of signal %u", program, o->code);
	else if (o->kind == OUTCOME_TIMED_OUT)
		buf_printf(out, "%s ran out of time", program);
	else if (o->kind == OUTCOME_NOT_FOUND)
		buf_printf(out, "%s: command not found", program);
	else
		buf_printf(out, "%s: %s", program, o->reason ?: "it was stopped");
}
