/* The shell that the `shell` key chooses, and whether the gate can read its syntax. */
#include "daemon/permission/shell/choice.h"

#include "common/path.h"

const char *shell_program(const struct config *c)
{
	return config_str(c, "shell") ?: "bash";
}

bool shell_is_foreign(const struct config *c)
{
	const char *name = path_name(shell_program(c));
	return !str_eq(name, "bash") && !str_eq(name, "sh") && !str_eq(name, "dash");
}
