/* Reading the world so that it can later be told whether anything read has changed. */
#include "daemon/config/inputs.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/digest.h"

#include <sys/stat.h>

typedef bool fetch_fn(const char *path, struct buf *out, struct err *e);

struct input {
	char *path;
	bool exists, dangles;
	fetch_fn *fetch; /* NULL if only its existence matters */
	struct stat st;
	/* It can still change and keep its timestamps, so its content is compared. Any thread that
	 * checks the inputs may clear this. */
	_Atomic bool recent;
	struct digest digest;
};

struct variable {
	char *name, *value;
};

static bool fetch_file(const char *path, struct buf *out, struct err *e)
{
	return file_read(path, INPUT_SIZE_MAX, out, e);
}

/* Each name, with its NUL. */
static bool fetch_names(const char *path, struct buf *out, struct err *e)
{
	AUTO(strv) struct strv names = { 0 };
	if (!file_list(path, &names))
		return errno == ENOENT || errno == ENOTDIR ||
		       fail(e, ERR_IO, errno, "cannot list %s", path);
	STRV_EACH (name, &names)
		buf_add(out, name, strlen(name) + 1);
	return true;
}

/* A link that leads nowhere is an error in some places, so its coming is a change. */
static void look(struct input *p)
{
	bool named = lstat(p->path, &p->st) == 0;
	p->exists = named && (!S_ISLNK(p->st.st_mode) || stat(p->path, &p->st) == 0);
	p->dangles = named && !p->exists;
}

static struct input *watch(struct inputs *in, const char *path)
{
	struct input *p = PUSH(in->paths, in->path_count);
	p->path = xstrdup(path);
	look(p);
	return p;
}

/* Looks at the clock first: a write after that either is read here or gets a later timestamp. */
static bool fetch(struct input *p, struct buf *out, struct err *e)
{
	p->recent = p->exists && file_stamp_is_recent(&p->st);
	bool ok = p->fetch(p->path, out, e);
	p->digest = ok ? digest_of(buf_str(out), out->size) : (struct digest){ 0 };
	return ok;
}

const char *inputs_variable(struct inputs *in, const struct strv *env, const char *name)
{
	const char *value = env_get(env, name);
	*PUSH(in->variables, in->variable_count) =
		(struct variable){ xstrdup(name), xstrdup(value) };
	return value;
}

bool inputs_exists(struct inputs *in, const char *path)
{
	return watch(in, path)->exists;
}

bool inputs_read(struct inputs *in, const char *path, struct buf *out, struct err *e)
{
	struct input *p = watch(in, path);
	p->fetch = fetch_file;
	return fetch(p, out, e);
}

bool inputs_list(struct inputs *in, const char *path, struct strv *out, struct err *e)
{
	AUTO(buf) struct buf names = { 0 };
	struct input *p = watch(in, path);
	p->fetch = fetch_names;
	if (!fetch(p, &names, e))
		return false;
	for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1)
		strv_add(out, names.data + at);
	return true;
}

static bool path_current(struct input *p)
{
	struct input now = { .path = p->path };
	look(&now);
	if (now.exists != p->exists || now.dangles != p->dangles)
		return false;
	if (!p->exists || !p->fetch)
		return true;
	if (!file_stamps_equal(&now.st, &p->st))
		return false;
	if (!p->recent)
		return true;
	struct input again = { .path = p->path, .exists = true, .fetch = p->fetch, .st = p->st };
	AUTO(buf) struct buf content = { 0 };
	struct err ignored;
	fetch(&again, &content, &ignored);
	if (!str_eq(again.digest.hex, p->digest.hex))
		return false;
	p->recent = again.recent;
	return true;
}

bool inputs_same_variables(const struct inputs *in, const struct strv *env)
{
	for (size_t i = 0; i < in->variable_count; i++)
		if (!str_eq(env_get(env, in->variables[i].name), in->variables[i].value))
			return false;
	return true;
}

bool inputs_same_paths(struct inputs *in)
{
	for (size_t i = 0; i < in->path_count; i++)
		if (!path_current(&in->paths[i]))
			return false;
	return true;
}

void drop_inputs(struct inputs *in)
{
	for (size_t i = 0; i < in->path_count; i++)
		free(in->paths[i].path);
	for (size_t i = 0; i < in->variable_count; i++) {
		free(in->variables[i].name);
		free(in->variables[i].value);
	}
	free(in->paths);
	free(in->variables);
	*in = (struct inputs){ 0 };
}
