/* What well-known programs do with their operands. */
#include "daemon/permission/shell/programs.h"

#include "daemon/format/name_index.h"
#include "daemon/permission/shell/identity.h"
#include "daemon/permission/shell/uses.h"

#include <fnmatch.h>
#include <limits.h>

#define SEARCH_VALUED "regexp file after-context before-context context max-count "

static const struct known_program programs[] = {
	{ "git", .use = use_git },
	{ "echo true false : pwd exit return break continue wait sleep seq expr basename dirname tr "
	  "which type whoami id uname nproc printenv set shift popd yes tty locale getconf ps free uptime",
	  ACCESS_NONE, .harmless = true },
	{ "printf", ACCESS_NONE, .harmless = true, .harmful = { "v", NULL } },
	{ "date", ACCESS_NONE, { "dr", NULL }, true, .harmful = { "s", "set" } },
	{ "export declare local readonly typeset read unset", .harmless = true,
	  .harmful = { "n", NULL }, .use = use_declaration },
	{ "alias trap kill let hash shopt ulimit umask getopts", .each = ACCESS_NONE },
	{ "cd pushd test [ realpath readlink df", ACCESS_LOOK, .harmless = true },
	{ "ls stat du",
	  ACCESS_LOOK,
	  { "I", "ignore exclude format printf" },
	  true,
	  .recursive = { "R", "recursive" } },
	{ "tree", ACCESS_LOOK, { "LPIo", NULL }, true, { "oR", NULL }, .writes = { "o", NULL } },
	{ "cat tac nl wc rev od hexdump strings cmp comm paste column fold fmt expand base64 cksum md5sum sha*sum b2sum",
	  ACCESS_READ, .harmless = true },
	{ "file", ACCESS_READ, .harmless = true, .harmful = { "C", "compile" } },
	{ "less more bat source .", .each = ACCESS_READ },
	{ "head tail", ACCESS_READ, { "nc", "lines bytes" }, .harmless = true },
	{ "cut", ACCESS_READ, { "bcdf", "delimiter fields" }, .harmless = true },
	{ "diff", ACCESS_READ, { "xIUC", "exclude" }, true, .recursive = { "r", "recursive" } },
	{ "sort",
	  ACCESS_READ,
	  { "kotST", "key output field-separator" },
	  true,
	  { "o", "output compress-program" },
	  .writes = { "o", "output" } },
	{ "uniq xxd", .valued = { "fswlg", NULL }, .harmless = true, .use = use_filter },
	{ "grep egrep fgrep",
	  ACCESS_READ,
	  { "efABCmd", SEARCH_VALUED "include exclude-dir" },
	  true,
	  .recursive = { "rR", "recursive" },
	  .reads = { "f", "file" },
	  .leading_text = { "ef", "regexp file" } },
	{ "rg",
	  ACCESS_READ,
	  { "efABCmgtTrjMEd", SEARCH_VALUED "glob iglob type-not replace max-depth sort" },
	  true,
	  { NULL, "pre hostname-bin" },
	  .reads = { "f", "file" },
	  .leading_text = { "ef", "regexp files" } },
	{ "jq",
	  ACCESS_READ,
	  { "f", "from-file arg argjson indent" },
	  true,
	  .reads = { "f", "from-file" },
	  .leading_text = { "f", "from-file" } },
	{ "sed", .valued = { "efl", "expression file" }, .harmless = true,
	  .harmful = { "f", "file" }, .reads = { "f", "file" },
	  .leading_text = { "ef", "expression file" }, .use = use_sed },
	{ "awk gawk mawk", .valued = { "Fvf", "file" }, .harmless = true,
	  .harmful = { "fieElopd", "file include source exec load" }, .reads = { "f", "file" },
	  .leading_text = { "f", "file" }, .use = use_awk },
	{ "find", .use = use_find },
	{ "rm", ACCESS_REMOVE, .recursive = { "rR", "recursive" } },
	{ "unlink shred srm wipe trash trash-put rimraf",
	  ACCESS_REMOVE,
	  { "ns", NULL },
	  .recursive = { "r", NULL } },
	{ "touch mkdir rmdir mkfifo", ACCESS_CHANGE, .valued = { "mdtr", "mode date reference" } },
	{ "truncate", ACCESS_OVERWRITE, .valued = { "sr", "size reference" } },
	{ "tee", .use = use_tee },
	{ "dd", .use = use_dd },
	{ "cp",
	  ACCESS_READ,
	  { "tS", "target-directory suffix" },
	  .recursive = { "rRa", "recursive archive" },
	  .use = use_transfer },
	{ "install",
	  ACCESS_READ,
	  { "tmog", "target-directory mode owner group" },
	  .use = use_transfer },
	{ "rsync", ACCESS_READ, { "ef", "exclude include filter rsh" }, .use = use_transfer },
	{ "ln", ACCESS_READ, { "t", "target-directory" }, .use = use_transfer },
	{ "mv", ACCESS_MOVE, { "tS", "target-directory suffix" }, .use = use_transfer },
	{ "chmod chown chgrp chattr setfacl", ACCESS_OWN, .recursive = { "R", "recursive" },
	  .leading_text = { "rwxi", "reference" } },
	{ "mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted cryptsetup pvcreate pvremove lvremove",
	  .use = use_disk_tool },
	{ "badblocks hdparm nvme", .use = use_drive_tool },
	{ "ddrescue", .use = use_filter },
	{ "tar", .valued = { "f", "file exclude" }, .use = use_tar },
	{ "zip", .use = use_zip },
	{ "docker podman nerdctl kubectl oc", .valued = { NULL, "env-file" },
	  .use = use_container },
	{ "curl", .valued = { "oHAXu", "output header user-agent request user" },
	  .writes = { "o", "output" }, .use = use_unknown },
	{ "wget", .valued = { "O", "output-document" }, .writes = { "O", "output-document" },
	  .use = use_unknown },
	{ "ssh", .valued = { "ioplFJ", NULL }, .use = use_ssh },
	{ "perl", .valued = { "eEIM", NULL }, .use = use_perl },
	{ "python python2* python3* pypy*", .valued = { "cm", NULL }, .use = use_python },
	{ "venv virtualenv", ACCESS_CHANGE, .valued = { "p", "python prompt" } },
	{ "cargo go dotnet uv", .valued = { NULL, "python" }, .use = use_project_tool },
	{ "node ruby sh bash dash zsh", .valued = { "cepm", "eval print" }, .use = use_unknown },
};

static const struct known_program *find_program(const char *name)
{
	return FIND_ROW(programs, name);
}

/* A wildcard in a program's name is taken for the worst that it may match. */
static const char *worst_name(const struct run *run)
{
	static const char *const harmful[] = {
		"rm", "dd", "mv", "chmod", "chown", "shred", "find"
	};
	for (size_t i = 0; run->args.count && run->args.items->glob && i < COUNT(harmful); i++)
		if (strlen(run->program) < NAME_MAX && fnmatch(run->program, harmful[i], 0) == 0)
			return harmful[i];
	return run->program;
}

static struct use use_of(const struct run *run)
{
	static const struct known_program plain_wrapper = { .harmless = true }, wrapper = { 0 };
	static const struct known_program other = { .use = use_unknown };
	const struct known_program *p = run->wraps ? &plain_wrapper : find_program(worst_name(run));
	if (!p)
		p = run->hands_over ? &wrapper : &other;
	struct use u = { run, p, run_options(run, p->valued, false), .harmless = p->harmless };
	u.harmless &= !options_find(&u.options, p->harmful);
	u.recursive = options_find(&u.options, p->recursive);
	for (size_t i = 0; i < u.options.flag_count; i++) {
		const struct flag *f = &u.options.flags[i];
		use_add(&u, f->value,
			flag_is(f, p->writes)  ? ACCESS_OVERWRITE
			: flag_is(f, p->reads) ? ACCESS_READ
					       : ACCESS_NONE);
	}
	if (p->use)
		p->use(&u);
	else
		use_add_all(&u, use_files(&u), p->each);
	return u;
}

struct operands programs_operands(const struct run *run)
{
	return use_of(run).files;
}

bool programs_only_reads(const struct run *run)
{
	if (!identity_is_genuine(run))
		return false;
	if (!run->args.count)
		return true;
	struct use u = use_of(run);
	const struct known_program *p = u.program;
	/* A word that is not known could be the option that does harm; printf's must come first. */
	size_t exposed = str_eq(run->program, "printf") ? 2 : run->args.count;
	if (p->use == use_declaration || !(p->harmful.letters || p->harmful.names || p->use))
		exposed = 0;
	for (size_t i = 1; i < exposed && i < run->args.count; i++)
		u.harmless &= !run->args.items[i].splits && *run->args.items[i].text != *HOLE;
	return u.harmless;
}

bool programs_know(const char *program)
{
	return find_program(program);
}

bool programs_include(const char *program)
{
	const struct known_program *p = find_program(program);
	return p && p->use != use_git && p->use != use_ssh && p->use != use_container &&
	       p->use != use_drive_tool && p->use != use_project_tool;
}

bool programs_need_operand(const char *program)
{
	const struct known_program *p = find_program(program);
	return p && p->each >= ACCESS_CHANGE;
}
