/* What the table of programs shares with the functions that read each kind's operands. */
#pragma once

#include "daemon/format/bash/run.h"

struct use {
	const struct run *run;
	const struct known_program *program;
	struct options options;
	struct operands files;
	bool harmless, recursive;
};

struct known_program {
	const char *names; /* patterns */
	enum access each;  /* of its operands */
	struct option_set valued;
	bool harmless; /* unless given one of `harmful` */
	struct option_set harmful;
	struct option_set recursive;
	struct option_set reads, writes; /* options whose value is a file */
	/* Its first operand is a pattern, a script or a mode, unless one of these gives that. */
	struct option_set leading_text;
	void (*use)(struct use *u); /* in place of the usual reading of its operands */
};

/* Notes a file, unless the word plainly names none. */
void use_add(struct use *u, struct arg arg, enum access access);
void use_add_all(struct use *u, struct args args, enum access access);
/* The operands, less a leading pattern, script or mode. */
struct args use_files(const struct use *u);

typedef void use_fn(struct use *u);
use_fn use_unknown, use_container, use_tar, use_zip, use_perl, use_git, use_find, use_transfer,
	use_dd, use_sed, use_awk, use_filter, use_tee, use_disk_tool, use_drive_tool,
	use_declaration, use_ssh, use_python, use_project_tool;
