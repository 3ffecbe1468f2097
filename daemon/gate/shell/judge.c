/* Judging a command line. */
#include "daemon/gate/rules.h"
#include "daemon/gate/verdict.h"

void gate_judge_shell(const struct gate *g, const struct shell_line *line, struct verdict *v)
{
	gate_judge(g, "shell", line->text, NULL, true, v);
	if (strpbrk(line->text, ";&|`\n(") || strstr(line->text, "rm ") || strstr(line->text, "git "))
		verdict_add(v, g,
			    &(struct finding){ ACTION_ASK, "shell", line->text,
					       .why = "The line cannot be read." });
}
