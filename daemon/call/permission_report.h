/* What `zuno debug permissions` shows. Nothing is written. */
#pragma once

#include "daemon/authority/authority.h"

struct permission_query {
	const char *permission, *resource; /* a NULL permission asks for no decision */
	const char *expected_git_head;
	struct git_facts *git_facts; /* for a command line, as in struct shell_line */
	bool side_effect;	     /* of a permission that is not for files or commands */
};

/* The caller owns the result. */
json_object *permission_report(const struct authority *a, const struct permission_query *q);
