/* The resource limits and the niceness that a process hands down to its children. */
#include "common/rlimits.h"

#include "common/mem.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <sys/param.h>

#define NICENESS "niceness"
#define UNLIMITED "unlimited"

static const char *const names[] = {
	[RLIMIT_CPU] = "cpu",		[RLIMIT_FSIZE] = "fsize",
	[RLIMIT_DATA] = "data",		[RLIMIT_STACK] = "stack",
	[RLIMIT_CORE] = "core",		[RLIMIT_RSS] = "rss",
	[RLIMIT_NPROC] = "nproc",	[RLIMIT_NOFILE] = "nofile",
	[RLIMIT_MEMLOCK] = "memlock",	[RLIMIT_AS] = "as",
	[RLIMIT_LOCKS] = "locks",	[RLIMIT_SIGPENDING] = "sigpending",
	[RLIMIT_MSGQUEUE] = "msgqueue", [RLIMIT_NICE] = "nice",
	[RLIMIT_RTPRIO] = "rtprio",	[RLIMIT_RTTIME] = "rttime",
};

struct rlimits rlimits_own(void)
{
	struct rlimits l = { 0 };
	for (size_t i = 0; i < COUNT(names); i++)
		l.has[i] = getrlimit(i, &l.of[i]) == 0;
	errno = 0;
	l.niceness = getpriority(PRIO_PROCESS, 0);
	l.has_niceness = !errno;
	/* A raised priority that no child inherits would have us replace daemon after daemon. */
	if (l.niceness < 0 && sched_getscheduler(0) & SCHED_RESET_ON_FORK)
		l.niceness = 0;
	return l;
}

static void add_value(struct buf *out, const char *before, rlim_t value)
{
	buf_add_str(out, before);
	if (value == RLIM_INFINITY)
		buf_add_str(out, UNLIMITED);
	else
		buf_printf(out, "%ju", (uintmax_t)value);
}

char *rlimits_format(const struct rlimits *l)
{
	struct buf text = { 0 };
	for (size_t i = 0; i < COUNT(names); i++) {
		if (!l->has[i])
			continue;
		buf_printf(&text, "%s%s", text.size ? " " : "", names[i]);
		add_value(&text, "=", l->of[i].rlim_cur);
		add_value(&text, ":", l->of[i].rlim_max);
	}
	if (l->has_niceness)
		buf_printf(&text, "%s" NICENESS "=%d", text.size ? " " : "", l->niceness);
	return buf_take(&text);
}

static bool read_value(const char *text, rlim_t *out)
{
	char *end;
	errno = 0;
	*out = RLIM_INFINITY;
	if (!text || !isdigit((unsigned char)*text))
		return str_eq(text, UNLIMITED);
	*out = strtoull(text, &end, 10);
	return !*end && !errno;
}

static bool read_niceness(const char *text, struct rlimits *out)
{
	char *end;
	long niceness = strtol(text, &end, 10);
	out->niceness = (int)niceness;
	out->has_niceness = true;
	return end > text && !*end && niceness >= PRIO_MIN && niceness < PRIO_MAX;
}

/* Takes one NAME=VALUE apart in place. */
static bool read_word(char *word, struct rlimits *out)
{
	const char *name = strsep(&word, "=");
	if (word && str_eq(name, NICENESS))
		return read_niceness(word, out);
	size_t i = 0;
	while (i < COUNT(names) && !str_eq(names[i], name))
		i++;
	if (i == COUNT(names))
		return false;
	const char *soft = strsep(&word, ":");
	struct rlimit *limit = &out->of[i];
	out->has[i] = true;
	return read_value(soft, &limit->rlim_cur) && read_value(word, &limit->rlim_max) &&
	       limit->rlim_cur <= limit->rlim_max;
}

bool rlimits_parse(const char *text, struct rlimits *out, struct err *e)
{
	AUTO(mem) char *words = xstrdup(text);
	*out = (struct rlimits){ 0 };
	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		if (*word && !read_word(word, out))
			return fail(e, ERR_INVALID, 0,
				    "cannot read the limit '%.40s'; write limits as in "
				    "\"nofile=1024:4096 cpu=60:unlimited niceness=5\"",
				    word);
	return true;
}

/* RLIMIT_NICE lets a process lower its niceness to 20 less that limit. */
static int lowest_niceness(const struct rlimits *l)
{
	rlim_t steps = MIN(l->of[RLIMIT_NICE].rlim_max, PRIO_MAX - PRIO_MIN);
	return MIN(l->niceness, PRIO_MAX - (int)steps);
}

bool rlimits_exceed(const struct rlimits *wanted, const struct rlimits *held, bool soft_only,
		    struct buf *what)
{
	AUTO(buf) struct buf list = { 0 };
	for (size_t i = 0; i < COUNT(names); i++) {
		rlim_t asked = soft_only ? wanted->of[i].rlim_cur : wanted->of[i].rlim_max;
		if (!wanted->has[i] || !held->has[i] || asked <= held->of[i].rlim_max)
			continue;
		buf_printf(&list, "%s%s", list.size ? ", " : "", names[i]);
		add_value(&list, " ", held->of[i].rlim_max);
		add_value(&list, " instead of ", asked);
	}
	if (wanted->has_niceness && held->has_niceness && wanted->niceness < lowest_niceness(held))
		buf_printf(&list, "%s" NICENESS " %d instead of %d", list.size ? ", " : "",
			   lowest_niceness(held), wanted->niceness);
	if (what)
		buf_add_str(what, buf_str(&list));
	return list.size;
}

void rlimits_raise(int resource, rlim_t least)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < least)
		setrlimit(resource, &(struct rlimit){ MIN(least, limit.rlim_max), limit.rlim_max });
}

void rlimits_adopt(const struct rlimits *wanted)
{
	const struct rlimits held = rlimits_own();
	/* This comes first, because the new RLIMIT_NICE may forbid it. */
	if (wanted->has_niceness && wanted->niceness != held.niceness) {
		rlimits_raise(RLIMIT_NICE, RLIM_INFINITY);
		if (setpriority(PRIO_PROCESS, 0, wanted->niceness) < 0)
			setpriority(PRIO_PROCESS, 0, lowest_niceness(&held));
	}
	for (size_t i = 0; i < COUNT(names); i++) {
		if (!wanted->has[i] || !held.has[i])
			continue;
		rlim_t hard = MIN(wanted->of[i].rlim_max, held.of[i].rlim_max);
		setrlimit(i, &(struct rlimit){ MIN(wanted->of[i].rlim_cur, hard), hard });
	}
}
