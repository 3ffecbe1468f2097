/* A call's part in keeping secrets on the machine. */
#include "daemon/call/masking.h"

#include "common/mem.h"
#include "daemon/mask/restore.h"
#include "daemon/permission/path_rules.h"
#include "daemon/permission/verdict.h"
#include "daemon/secrets/secrets.h"

bool masking_applies(const struct call *c)
{
	return !c->tool || !c->tool->unmasked;
}

struct loading {
	struct call *call;
	void (*then)(struct call *);
};

static void loading_on_done(void *data, struct secrets *take_s)
{
	AUTO(mem) struct loading *l = data;
	drop_secrets(&l->call->secrets);
	l->call->secrets = take_s;
	l->then(l->call);
}

void masking_load(struct call *c, void (*then)(struct call *))
{
	struct loading *l = NEW(struct loading);
	*l = (struct loading){ c, then };
	secrets_load(c->authority, &c->secret_files, loading_on_done, l);
}

void masking_catch_up(struct authority *a)
{
	secrets_load(a, NULL, NULL, NULL);
}

bool masking_lacks_files(struct call *c)
{
	size_t count = c->secret_files.count;
	STRV_EACH (path, &c->verdict.secret_files)
		strv_add_once(&c->secret_files, path);
	return c->secret_files.count > count;
}

/* The file tools put the value back, or refuse, as masked_changes.c tells. */
bool masking_check_input(const struct call *c, struct err *e)
{
	struct slice name;
	if (!c->tool->feeds_program ||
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

bool masking_cover_result(struct call *c, UNUSED struct err *e)
{
	if (!c->output_cleared)
		mask_buf(c->secrets, &c->output);
	details_mask(&c->details, c->secrets);
	return true;
}

bool masking_is_lifted(const struct call *c, const char *spelled, const char *resolved)
{
	return verdict_approved_by_person(&c->verdict, "read") ||
	       path_read_is_named(&c->authority->gate, spelled, resolved);
}
