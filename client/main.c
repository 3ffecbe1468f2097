/* Wires the client together: reads the command line, runs its verb, and reports a failure. */
#include "client/args.h"
#include "client/help.h"
#include "client/say.h"
#include "common/own_program.h"

#include <fcntl.h>

static bool dispatch(const struct args *a, int *status, struct err *e)
{
	if (a->values[OPT_HELP])
		return help_print(buf_str(&a->name), e);
	if (a->values[OPT_VERSION])
		return print_str("zuno " ZUNO_VERSION "\n", e);
	return a->verb->run(a, status, e);
}

int main(int argc, char **argv)
{
	if (argc < 1 || !fill_standard_fds(O_RDONLY))
		return EXIT_FAILURE;
	AUTO(args) struct args a = { 0 };
	struct err e;
	int status = EXIT_SUCCESS;
	if (!args_parse(&a, argv + 1, &e))
		say("%s\nSee `zuno %s%s--help`.", e.msg, buf_str(&a.name), a.name.size ? " " : "");
	else if (dispatch(&a, &status, &e))
		return status;
	else
		say("%s", e.msg);
	return verb_failure_status(a.verb, &e);
}
