/* A call's part in keeping secrets on the machine. */
#include "daemon/call/masking.h"

#include "common/mem.h"
#include "daemon/call/tool_table.h"
#include "daemon/mask/restore.h"
#include "daemon/permission/path_rules.h"
#include "daemon/permission/verdict.h"
#include "daemon/secrets/secrets.h"
#include "daemon/tools/exec.h"

/* Masking more than this would hold the loop up. */
enum { ON_LOOP_MAX = 256 << 10 };

/* The bytes of `zuno exec` go to its caller unchanged, and to no model. */
static bool is_exempt(const struct call *c)
{
	return c->tool == &tool_exec;
}

struct loading {
	struct call *call;
	void (*then)(struct call *);
	bool ends; /* the result is to be masked first */
};

static bool mask_result(struct call *c, UNUSED struct err *e)
{
	if (!c->output_cleared)
		mask_buf(c->secrets, &c->output);
	mask_json(c->secrets, c->details);
	return true;
}

static void mask_then(struct call *c, void (*then)(struct call *))
{
	if (c->output.size > ON_LOOP_MAX) {
		call_work(c, mask_result, then);
		return;
	}
	mask_result(c, NULL);
	then(c);
}

static void loading_on_done(void *data, struct secrets *take_s)
{
	AUTO(mem) struct loading *l = data;
	drop_secrets(&l->call->secrets);
	l->call->secrets = take_s;
	if (l->ends)
		mask_then(l->call, l->then);
	else
		l->then(l->call);
}

static void load(struct call *c, void (*then)(struct call *), bool ends)
{
	struct loading *l = NEW(struct loading);
	*l = (struct loading){ c, then, ends };
	secrets_load(c->authority, &c->secret_files, loading_on_done, l);
}

void masking_load(struct call *c, void (*then)(struct call *))
{
	if (is_exempt(c))
		then(c);
	else
		load(c, then, false);
}

bool masking_lacks_files(struct call *c)
{
	size_t count = c->secret_files.count;
	STRV_EACH (path, &c->verdict.secret_files)
		strv_add_once(&c->secret_files, path);
	return c->secret_files.count > count && !is_exempt(c);
}

/* The file tools put the value back, or refuse, as masked_changes.c tells. */
bool masking_check_input(const struct call *c, struct err *e)
{
	bool runs_program = str_eq(c->tool->permission, "shell") || !tool_find(c->tool->name);
	struct slice name;
	if (!runs_program || is_exempt(c) ||
	    !restore_finds_mask(c->secrets, c->input, c->verdict.secret_files.count, &name))
		return true;
	return fail(
		e, ERR_INVALID, 0,
		"the call was not run: [masked:%.*s] only stands for a secret, and would be taken "
		"for its value. Let the program load the value, as after `source .env`. To change "
		"the file that holds it, use `edit`, which keeps the value, or leave that line out "
		"of the command",
		(int)name.size, name.data);
}

/* What has run may have made or changed the very file that its output shows. */
void masking_finish(struct call *c, void (*then)(struct call *))
{
	if (is_exempt(c))
		then(c);
	else if (c->verdict.admitted && !c->tool->reads_only)
		load(c, then, true);
	else
		mask_then(c, then);
}

bool masking_is_lifted(const struct call *c, const char *spelled, const char *resolved)
{
	return verdict_approved_by_person(&c->verdict, "read") ||
	       path_read_is_named(&c->authority->gate, spelled, resolved);
}
