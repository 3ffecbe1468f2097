/* The files in which projects keep secrets, by name. */
#pragma once

#include "common/scope.h"

enum secret_format {
	SECRET_VARIABLES, /* .env and its kin */
	SECRET_SETTINGS,  /* other NAME = value lines: INI, TOML, HCL, properties */
	SECRET_TREE,	  /* YAML or JSON */
	SECRET_NETRC,
	SECRET_PGPASS,
	SECRET_BARE, /* keys or URLs with no name before them */
};

struct secret_file {
	const char *pattern; /* of a name, as a rule spells it */
	enum secret_format format;
	bool dedicated; /* it is for secrets alone, so a value needs no telling name */
	bool unasked;	/* most files of this name hold none, so no built-in rule asks about it */
};

/* Each ends with a zeroed row. A template shows a secret file's shape, and holds no secret. */
extern const struct secret_file secret_files[];
extern const char *const secret_templates[];

/* The row for a path; NULL for a template or an ordinary file. Safe on any thread. */
const struct secret_file *secret_file_of(const char *path);
