/* The files under home in which tools keep settings and credentials together. */
#include "daemon/sandbox/settings/files.h"

#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/base/mutex.h"
#include "daemon/sandbox/credentials.h"
#include "daemon/sandbox/home_files.h"
#include "daemon/sandbox/settings/filter.h"
#include "proto/command.h"

enum { FILE_BYTES_MAX = 1 << 20 };

static const struct kind {
	const char *name;
	filter_fn *filter;
	bool needs_variables; /* its tools fail on a reference to one that is not set */
} kinds[] = {
	{ ".npmrc", filter_npmrc, true },
	{ ".config/pnpm/rc", filter_npmrc, true },
	{ ".yarnrc", filter_yarnrc, false },
	{ ".yarnrc.yml", filter_yaml, true },
	{ ".bunfig.toml", filter_toml, false },
	{ ".pypirc", filter_ini, false },
	{ ".pip/pip.conf", filter_ini, false },
	{ ".config/pip/pip.conf", filter_ini, false },
	{ ".config/uv/uv.toml", filter_toml, false },
	{ ".condarc", filter_yaml, false },
	{ ".cargo/config", filter_toml, false },
	{ ".cargo/config.toml", filter_toml, false },
	{ ".m2/settings.xml", filter_xml, false },
	{ ".gradle/gradle.properties", filter_properties, false },
	{ ".gemrc", filter_yaml, false },
	{ ".config/gem/gemrc", filter_yaml, false },
	{ ".bundle/config", filter_yaml, false },
	{ ".nuget/NuGet/NuGet.Config", filter_xml, false },
	{ ".config/NuGet/NuGet.Config", filter_xml, false },
	{ ".config/go/env", filter_npmrc, false },
	{ ".docker/config.json", filter_json, false },
	{ ".my.cnf", filter_mysql, false },
	{ ".s3cfg", filter_ini, false },
};

static const struct kind *kind_named(const char *name)
{
	for (const struct kind *k = kinds; k < kinds + COUNT(kinds); k++)
		if (str_eq(k->name, name))
			return k;
	return NULL;
}

bool settings_files_include(const char *name)
{
	return kind_named(name);
}

/* Bytes that are not UTF-8 pass, since old properties files are Latin-1. UTF-16 does not. */
static bool read_text(const char *path, struct buf *out)
{
	AUTO(buf) struct buf raw = { 0 };
	struct err ignored;
	if (!file_read(path, FILE_BYTES_MAX, &raw, &ignored) || strlen(buf_str(&raw)) != raw.size)
		return false;
	for (const char *at = buf_str(&raw) + text_bom_size(buf_str(&raw), raw.size); *at; at++)
		if (*at != '\r' || at[1] != '\n')
			buf_add_char(out, *at == '\r' ? '\n' : *at);
	return true;
}

/* A few plain words are no setting, and so no credential either. */
static bool is_prose(const struct buf *text)
{
	enum { PROSE_BYTES_MAX = 16 };
	return text->size && text->size <= PROSE_BYTES_MAX &&
	       strspn(text->data, "abcdefghijklmnopqrstuvwxyz \n") == text->size;
}

/* Of the files that this daemon has read: those that ever held a credential, and those that it has
 * warned of. A file stays mixed once it has been, since a cache's overlay may go on showing its old
 * content. */
static struct strv ever_mixed, warned;
static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;

/* Whether the path was in the list. With `enter`, it is there afterwards. */
static bool was_listed(struct strv *list, const char *path, bool enter)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lists_lock);
	bool listed = strv_has(list, path);
	if (enter && !listed)
		strv_add(list, path);
	if (list->count > STAND_INS_MAX)
		strv_remove(list, 0);
	return listed;
}

static void add(const char *path, const char *usual, const struct strv *passed,
		struct settings_files *out)
{
	AUTO(mem) char *real = file_real_path(path);
	struct stat st;
	if (stat(real, &st) < 0 || !S_ISREG(st.st_mode))
		return;
	const struct kind *k = kind_named(usual);
	AUTO(buf) struct buf text = { 0 };
	struct filter f = { .passed = k->needs_variables ? passed : NULL };
	bool parsed = read_text(real, &text) && (!text.size || k->filter(&f, text.data)) &&
		      f.out.size <= STAND_IN_BYTES_MAX;
	bool unsure = !parsed && !is_prose(&text), mixed = f.withheld || unsure;
	if (unsure && !was_listed(&warned, real, true))
		log_line(LOG_WARNING,
			 "commands find %s empty, since its settings cannot be told from its "
			 "credentials; repair it, or name it in sandbox.exposedPaths",
			 real);
	mixed = was_listed(&ever_mixed, real, mixed) || mixed;
	*PUSH(out->items, out->count) =
		(struct settings_file){ TAKE(real, NULL), xstrdup(parsed ? buf_str(&f.out) : ""),
					mixed };
	drop_buf(&f.out);
}

void settings_files_find(const struct strv *homes, const struct strv *env,
			 const struct strv *passed, struct settings_files *out)
{
	const char *names[COUNT(kinds) + 1] = { 0 };
	for (size_t i = 0; i < COUNT(kinds); i++)
		names[i] = kinds[i].name;
	STRV_EACH (home, homes) {
		AUTO(strv) struct strv present = { 0 };
		home_files_find(home, names, &present);
		STRV_EACH (path, &present)
			add(path, path_within(path, home), passed, out);
	}
	AUTO(strv) struct strv moved = { 0 }, usual = { 0 };
	credentials_find_moved(names, env, homes->items[0], &moved, &usual);
	for (size_t i = 0; i < moved.count; i++)
		add(moved.items[i], usual.items[i], passed, out);
}

void drop_settings_files(struct settings_files *f)
{
	for (size_t i = 0; i < f->count; i++) {
		free(f->items[i].path);
		free(f->items[i].text);
	}
	free(f->items);
	*f = (struct settings_files){ 0 };
}
