/* Which of many well-known names exist under a home directory. */
#include "daemon/sandbox/home_files.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

struct witness {
	char *directory;
	struct stat st; /* zeroed if it leads nowhere */
};

struct answer {
	char *home;
	const char *const *names;
	struct strv found;
	struct witness *witnesses;
	size_t witness_count;
	bool lasting; /* no witness can change and keep its time stamp */
};

static struct stat look(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 ? st : (struct stat){ 0 };
}

static bool still_holds(const struct answer *a)
{
	for (size_t i = 0; a->lasting && i < a->witness_count; i++) {
		struct stat now = look(a->witnesses[i].directory);
		if (!file_stamps_equal(&now, &a->witnesses[i].st))
			return false;
	}
	return a->lasting;
}

static void add_witness(struct answer *a, const char *directory)
{
	for (size_t i = 0; i < a->witness_count; i++)
		if (str_eq(a->witnesses[i].directory, directory))
			return;
	struct witness *w = PUSH(a->witnesses, a->witness_count);
	*w = (struct witness){ xstrdup(directory), look(directory) };
	a->lasting = a->lasting && !file_stamp_is_recent(&w->st);
}

/* Each directory is stamped before it is looked into, so no change falls between the two. */
static void find(struct answer *a, const char *name)
{
	AUTO(mem) char *path = path_join(a->home, name);
	struct stat st;
	for (char *end = path + strlen(path) - strlen(name); (end = strchr(end, '/'));
	     *end++ = '/') {
		*end = 0;
		if (lstat(path, &st) < 0)
			return;
		add_witness(a, path);
	}
	if (lstat(path, &st) == 0)
		strv_add(&a->found, path);
}

static void renew(struct answer *a, const char *home, const char *const *names)
{
	for (size_t i = 0; i < a->witness_count; i++)
		free(a->witnesses[i].directory);
	free(a->witnesses);
	free(a->home);
	drop_strv(&a->found);
	*a = (struct answer){ .home = xstrdup(home), .names = names, .lasting = true };
	add_witness(a, home);
	for (; *names; names++)
		find(a, *names);
}

void presence_find(const char *home, const char *const *names, struct strv *out)
{
	static struct answer answers[32];
	static size_t oldest;
	struct answer *a = answers;
	while (a < answers + COUNT(answers) && !(a->names == names && str_eq(a->home, home)))
		a++;
	if (a == answers + COUNT(answers))
		renew(a = &answers[oldest++ % COUNT(answers)], home, names);
	else if (!still_holds(a))
		renew(a, home, names);
	strv_extend(out, a->found.items);
}
