/* `zuno` and `zuno attach`: become the program in terminal/. */
#include "client/args.h"
#include "common/path.h"

bool verb_terminal(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(mem) char *program = path_sibling("zuno-terminal");
	if (!program)
		return fail(e, ERR_IO, 0, "cannot find zuno-terminal: /proc is not mounted");
	AUTO(strv) struct strv argv = { 0 };
	strv_add(&argv, program);
	strv_extend(&argv, a->words);
	execv(program, argv.items);
	return fail(e, ERR_IO, errno, "cannot run %s", program);
}
