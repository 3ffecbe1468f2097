/* Completing /commands and @files. */
#include "client/terminal/completion.h"

#include "client/terminal/commands.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <dirent.h>
#include <sys/stat.h>

/* A search stops after this many names, so that Tab stays quick in any tree. */
enum { NAMES_MAX = 100000 };

struct search {
	const char *root, *wanted;
	struct strv *out;
	struct strv *below; /* directories still to be read; NULL to read only one */
	size_t names;
};

const char *completion_word(const char *before)
{
	const char *word = before + strlen(before);
	while (word > before && !strchr(" \n\t", word[-1]))
		word--;
	return *word == '@' || (*word == '/' && word == before) ? word : NULL;
}

static bool is_directory(DIR *dir, const struct dirent *entry)
{
	struct stat st;
	return fstatat(dirfd(dir), entry->d_name, &st, 0) == 0 && S_ISDIR(st.st_mode);
}

/* prefix is "", or a directory with a last slash. */
static void read_directory(struct search *s, const char *prefix)
{
	AUTO(mem) char *path = path_expand(s->root, getenv("HOME") ?: "/", prefix);
	DIR *dir = opendir(path);
	if (!dir)
		return;
	for (const struct dirent *entry; s->names++ < NAMES_MAX && (entry = readdir(dir));) {
		const char *name = entry->d_name;
		if (str_eq(name, ".") || str_eq(name, "..") || (*name == '.' && *s->wanted != '.'))
			continue;
		if (s->below ? strcasestr(name, s->wanted) : str_after(name, s->wanted))
			strv_push(s->out, xformat("@%s%s%s", prefix, name,
						  is_directory(dir, entry) ? "/" : ""));
		if (s->below && entry->d_type == DT_DIR && *name != '.' &&
		    !str_eq(name, "node_modules"))
			strv_push(s->below, xformat("%s%s/", prefix, name));
	}
	closedir(dir);
}

static void find_files(const char *typed, const char *root, struct strv *out)
{
	const char *slash = strrchr(typed, '/'), *name = slash ? slash + 1 : typed;
	AUTO(strv) struct strv directories = { 0 };
	strv_push(&directories, xstrndup(typed, name - typed));
	struct search s = { root, name, .out = out };
	read_directory(&s, directories.items[0]);
	if (out->count)
		return;
	s.below = &directories;
	for (size_t i = 0; i < directories.count && s.names < NAMES_MAX; i++)
		read_directory(&s, directories.items[i]);
}

void completion_find(const char *word, const char *directory, struct strv *out)
{
	if (*word == '@' && directory) {
		find_files(word + 1, directory, out);
		strv_sort(out);
	}
	for (const struct command *c = commands; c->name; c++)
		if (c->help && str_after(c->name, word))
			strv_add(out, c->name);
}

char *completion_shared(const struct strv *words)
{
	const char *first = words->count ? words->items[0] : "";
	size_t size = strlen(first);
	STRV_EACH (word, words)
		while (strncmp(word, first, size) != 0)
			size--;
	return xstrndup(first, text_whole(first, size));
}
