/* The `list` tool: the names in one directory. */
#include "common/mem.h"
#include "daemon/base/file_names.h"
#include "daemon/call/tool.h"
#include "daemon/files/pinned.h"

#include <dirent.h>
#include <fcntl.h>

enum { GATHERED_MAX = 20000, SHOWN_MAX = 1000, SHOWN_BYTES = TOOL_OUTPUT_MAX - 2048 };

static unsigned type_of(DIR *dir, const struct dirent *entry)
{
	struct stat st;
	if (entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		return IFTODT(st.st_mode);
	return entry->d_type;
}

static void gather(const struct pinned *p, DIR *dir, struct strv *names)
{
	for (struct dirent *entry; names->count < GATHERED_MAX && (entry = readdir(dir));) {
		const char *name = entry->d_name;
		unsigned type = type_of(dir, entry);
		const char *mark = type == DT_DIR ? "/" : type == DT_LNK ? "@" : "";
		if (!str_eq(name, ".") && !str_eq(name, "..") &&
		    pinned_shows(p, name, type == DT_DIR, false))
			strv_push(names, xformat("%s%s", name, mark));
	}
}

static bool work(struct call *c, struct err *e)
{
	const struct pinned *p = c->state;
	AUTO(fd) int fd = -1;
	if (!pinned_open_directory(p, &fd, e))
		return false;
	DIR *dir = fdopendir(fd);
	if (!dir)
		return fail(e, ERR_IO, errno, "cannot list %s", p->path);
	fd = -1;
	AUTO(strv) struct strv names = { 0 };
	gather(p, dir, &names);
	closedir(dir);

	strv_sort(&names);
	size_t shown = 0;
	for (; shown < names.count && shown < SHOWN_MAX && c->output.size < SHOWN_BYTES; shown++) {
		file_name_show(&c->output, names.items[shown]);
		buf_add_char(&c->output, '\n');
	}
	if (shown < names.count)
		buf_printf(&c->output, "[%s%zu more are left out; narrow them down with `glob`]\n",
			   names.count == GATHERED_MAX ? "At least " : "", names.count - shown);
	else if (!shown)
		buf_add_str(&c->output, "[The directory is empty]\n");
	return true;
}

static bool plan(struct call *c, struct err *e)
{
	const char *path = json_str(c->input, "path");
	struct pinned *p;
	if (!call_pin(c, path && *path ? path : ".", PIN_BROWSE, &p, e))
		return false;
	c->state = p;
	c->title = xstrdup(pinned_title(p));
	return true;
}

static const struct param params[] = {
	{ "path", PARAM_STRING, .description = "The directory; by default, the workspace" },
	{ 0 },
};

const struct tool tool_list = {
	.name = "list",
	.permission = "list",
	.description = "List one directory. Subdirectories end in / and symbolic links in @.",
	.params = params,
	.reads_only = true,
	.plan = plan,
	.run_off_loop = work,
};
