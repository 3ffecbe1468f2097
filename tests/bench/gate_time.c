/* Prints the CPU time of one gate decision, in microseconds, on the command line read from stdin,
 * and then the verdict. The line is judged under 200 rules for commands and paths, and is never
 * run. */
#include "common/file.h"
#include "common/mem.h"
#include "daemon/permission/rules.h"
#include "daemon/permission/shell/judge.h"

#include <stdio.h>
#include <time.h>

enum { RULES = 200, LINE_MAX_SIZE = 4 << 20, AT_LEAST_US = 200000 };

static double cpu_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* No rule matches, so that each is tried. */
static struct ruleset *make_rules(const char *home)
{
	static const char *const shapes[][2] = {
		{ "shell", "git verb%zu*" },	{ "shell", "tool%zu *" },
		{ "shell", "* --option%zu *" }, { "shell", "npm run task%zu" },
		{ "read", "private%zu/*" },
	};
	static const char *const actions[] = { "allow", "ask", "deny" };
	AUTO(strv) struct strv patterns = { 0 };
	struct config_rule rules[RULES];
	for (size_t i = 0; i < RULES; i++) {
		const char *const *shape = shapes[i % COUNT(shapes)];
		strv_push(&patterns, xformat(shape[1], i));
		rules[i] =
			(struct config_rule){ shape[0], patterns.items[i],
					      actions[i % COUNT(actions)], "bench", RULE_TRUSTED };
	}
	return ruleset_new(rules, RULES, NULL, 0, home);
}

int main(void)
{
	AUTO(buf) struct buf line = { 0 };
	AUTO(mem) char *directory = realpath(".", NULL);
	struct err e;
	if (!directory || !file_read_fd(STDIN_FILENO, LINE_MAX_SIZE, &line, &e))
		return EXIT_FAILURE;
	struct invocation invocation = { .directory = directory, .dirs.home = "/nonexistent" };
	AUTO(ruleset) struct ruleset *rules = make_rules(invocation.dirs.home);
	struct gate gate = { .rules = rules, .invocation = &invocation, .worktree = directory };
	double start = cpu_us(), spent = 0;
	unsigned rounds = 0;
	enum action action = ACTION_ALLOW;
	while (spent < AT_LEAST_US) {
		AUTO(verdict) struct verdict v = { 0 };
		gate_judge_shell(
			&gate,
			&(struct shell_line){ .text = buf_str(&line), .directory = directory }, &v);
		spent = cpu_us() - start;
		action = v.action;
		rounds++;
	}
	printf("%.1f %s\n", spent / rounds, action_name(action));
	return EXIT_SUCCESS;
}
