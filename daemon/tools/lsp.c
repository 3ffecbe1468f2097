/* The `lsp` tool: asks a language server about code. */
#include "common/mem.h"
#include "daemon/call/tool.h"
#include "daemon/lsp/answers.h"
#include "daemon/lsp/findings.h"
#include "daemon/lsp/lease.h"

#include <sys/param.h>

/* The shares of the time limit that may go to waiting for an index, and for diagnostics. */
enum { INDEX_PERCENT = 25, DIAGNOSIS_PERCENT = 90 };

struct operation {
	const char *name;
	const char *method; /* NULL for diagnostics, which come unasked */
	enum { TAKES_FILE, TAKES_POSITION, TAKES_QUERY } takes;
	bool uses_index; /* the answer depends on files that are not open */
	void (*tell)(const struct answered *a, struct buf *out);
};

static const struct operation operations[] = {
	{ "definition", "textDocument/definition", TAKES_POSITION, true, answers_add_locations },
	{ "references", "textDocument/references", TAKES_POSITION, true, answers_add_locations },
	{ "hover", "textDocument/hover", TAKES_POSITION, false, answers_add_hover },
	{ "symbols", "workspace/symbol", TAKES_QUERY, true, answers_add_symbols },
	{ "symbols", "textDocument/documentSymbol", TAKES_FILE, false, answers_add_symbols },
	{ "diagnostics", NULL, TAKES_FILE, false, NULL },
};

struct lsp_call {
	struct call *call;
	const struct operation *operation;
	struct pinned *file;
	struct program program;
	struct source source;
	struct lsp_position at;
	struct lease *lease;
	enum { OPENING, WAITING, ASKED } phase;
	const struct answer *answer, *origin;
	struct answered answered; /* owns its two values */
	bool incomplete;
};

static const struct operation *operation_for(json_object *input)
{
	const struct operation *o = operations;
	const char *query = json_str(input, "query") ?: "";
	while (!str_eq(o->name, json_str(input, "operation")) ||
	       (o->takes == TAKES_QUERY && !*query))
		o++;
	return o;
}

static bool plan(struct call *c, struct err *e)
{
	struct lsp_call *q = c->state = NEW(struct lsp_call);
	*q = (struct lsp_call){ .call = c, .operation = operation_for(c->input) };
	const char *spelled = json_str(c->input, "filePath");
	if (!call_pin(c, spelled, PIN_READ, &q->file, e))
		return false;
	pinned_judge_content(q->file, spelled, &c->verdict);
	c->title = xformat("%s in %s", q->operation->name, pinned_title(q->file));
	if (c->verdict.action == ACTION_DENY)
		return true;
	if (q->operation->takes == TAKES_POSITION && json_int(c->input, "line", 0) < 1)
		return fail(e, ERR_INVALID, 0, "%s needs a `line`, counted from 1",
			    q->operation->name);
	q->program = program_for(c->authority->config, "lsp", q->file->path);
	return q->program.entry ||
	       fail(e, ERR_UNSUPPORTED, 0,
		    "no language server is configured for %s (see the `lsp` setting); use `grep`",
		    spelled);
}

static bool find_position(struct lsp_call *q, struct err *e)
{
	json_object *input = q->call->input;
	int64_t number = json_int(input, "line", 0);
	int64_t column = MIN(json_int(input, "character", 0), INT32_MAX) - 1;
	if ((size_t)number > q->source.lines.count)
		return fail(e, ERR_INVALID, 0, "%s has only %zu lines", q->file->path,
			    q->source.lines.count);
	struct slice line = lsp_line(&q->source.lines, number - 1);
	const char *name = json_str(input, "symbol") ?: "";
	if (column < 0 && !*name)
		return fail(e, ERR_INVALID, 0,
			    "give the `symbol` on that line, or its `character`, counted from 1");
	if (*name && (column = lsp_find_name(line, name, column)) < 0)
		return fail(e, ERR_INVALID, 0,
			    "that line does not hold `%s`; `read` the file again", name);
	q->at = (struct lsp_position){ number - 1, lsp_units_in(line, column) };
	return true;
}

static bool load(struct call *c, struct err *e)
{
	struct lsp_call *q = c->state;
	return source_read(&q->source, q->file, e) &&
	       (q->operation->takes != TAKES_POSITION || find_position(q, e));
}

static json_object *params_of(const struct lsp_call *q)
{
	if (q->operation->takes == TAKES_QUERY)
		return json_strings("query", json_str(q->call->input, "query"));
	json_object *params = document_params(q->source.path);
	if (q->operation->takes == TAKES_POSITION) {
		json_object *position = json_set(params, "position", json_object_new_object());
		json_set_int(position, "line", q->at.line);
		json_set_int(position, "character", q->at.unit);
	}
	if (str_eq(q->operation->name, "references"))
		json_set_bool(json_set(params, "context", json_object_new_object()),
			      "includeDeclaration", true);
	return params;
}

static void lsp_call_on_failed(void *data, const char *problem)
{
	struct lsp_call *q = data;
	struct err e;
	err_set(&e, ERR_IO, 0, "language server \"%s\": %s", q->program.name, problem);
	call_fail(q->call, &e);
}

static bool tell(struct call *c, UNUSED struct err *e)
{
	struct lsp_call *q = c->state;
	if (q->operation->tell)
		q->operation->tell(&q->answered, &c->output);
	else
		findings_describe(c->authority, NULL,
				  &(struct findings){ q->source, q->answered.result }, &c->output);
	if (!c->output.size)
		buf_add_str(&c->output, "[Nothing found]\n");
	if (q->incomplete)
		buf_add_str(&c->output, "[The server is still indexing, so there may be more]\n");
	return true;
}

/* The server is free for others while the answer is put into words. */
static void conclude(struct lsp_call *q, json_object *result)
{
	q->answered = (struct answered){ q->call->authority, &q->source, json_object_get(result),
					 q->origin ? json_object_get(q->origin->result) : NULL };
	lease_close(TAKE(q->lease, NULL));
	call_work(q->call, tell, NULL);
}

static void await_diagnostics(struct lsp_call *q, struct lsp_server *s)
{
	const struct document *doc = documents_find(&s->documents, q->source.path);
	if (lease_diagnosed(q->lease, doc))
		conclude(q, doc->diagnostics);
	else if (lease_spent(q->lease, DIAGNOSIS_PERCENT))
		lsp_call_on_failed(q, "it published no diagnostics for the file in time");
}

static void ask(struct lsp_call *q, const struct lsp_server *s)
{
	q->incomplete = q->operation->uses_index && s->working.count;
	if (q->incomplete && !lease_spent(q->lease, INDEX_PERCENT))
		return;
	q->phase = ASKED;
	q->answer = lease_ask(q->lease, q->operation->method, params_of(q));
	if (q->operation->tell == answers_add_hover)
		q->origin = lease_ask(q->lease, "textDocument/definition", params_of(q));
}

static void lsp_call_on_step(void *data, struct lsp_server *s)
{
	struct lsp_call *q = data;
	if (q->phase == OPENING) {
		q->phase = WAITING;
		documents_put(&s->documents, &q->source, true);
		if (q->operation->uses_index) {
			lease_await_reading(q->lease);
			return;
		}
	}
	if (!q->operation->method)
		await_diagnostics(q, s);
	else if (q->phase == WAITING)
		ask(q, s);
	else if (q->answer->refusal)
		lsp_call_on_failed(q, q->answer->refusal);
	else
		conclude(q, q->answer->result);
}

static void begin_lease(struct call *c)
{
	static const struct lease_ops ops = { lsp_call_on_step, lsp_call_on_failed };
	struct lsp_call *q = c->state;
	AUTO(strv) struct strv subjects = { 0 };
	strv_add(&subjects, q->source.path);
	struct lease_request request = { c->authority, q->program, &subjects,
					 lsp_timeout_ms(&q->program), .restart_if_mute = true };
	struct err e;
	if (c->cancelled)
		call_fail_interrupted(c);
	else if (!(q->lease = lease_start(&request, &ops, q, &e)))
		call_fail(c, &e);
}

static void run(struct call *c)
{
	call_work(c, load, begin_lease);
}

static void cancel(struct call *c)
{
	struct lsp_call *q = c->state;
	if (q->lease)
		call_fail_interrupted(c);
}

static void release(void *state)
{
	struct lsp_call *q = state;
	lease_close(q->lease);
	drop_json(&q->answered.result);
	drop_json(&q->answered.origin);
	drop_source(&q->source);
	free(q);
}

static bool available(const struct authority *a)
{
	return program_for(a->config, "lsp", NULL).entry;
}

static const struct param params[] = {
	{ "operation", PARAM_STRING, true,
	  .choices = (const char *const[]){ "definition", "references", "hover", "symbols",
					    "diagnostics", NULL } },
	{ "filePath", PARAM_STRING, true, .description = FILE_PATH_HELP },
	{ "line", PARAM_INTEGER, .description = "From 1, as `read` numbers it" },
	{ "character", PARAM_INTEGER, .description = "The column, from 1" },
	{ "symbol", PARAM_STRING, .description = "The name on that line, in place of `character`" },
	{ "query", PARAM_STRING,
	  .description = "For symbols: search the whole project, in filePath's language" },
	{ 0 },
};

const struct tool tool_lsp = {
	.name = "lsp",
	.permission = "lsp",
	.description = "Ask a language server for the definition, references or hover text (type "
		       "and documentation) of the name at a position, or for a file's symbols or "
		       "diagnostics.",
	.params = params,
	.reads_only = true,
	.available = available,
	.plan = plan,
	.run = run,
	.cancel = cancel,
	.release = release,
};
