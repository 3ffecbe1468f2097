/* What well-known programs do with their operands. */
#include "daemon/gate/shell/programs.h"

#include "daemon/gate/shell/find_line.h"
#include "daemon/gate/shell/git_line.h"
#include "daemon/gate/shell/identity.h"
#include "daemon/gate/shell/name_index.h"
#include "daemon/gate/shell/spelling.h"

#include <fnmatch.h>
#include <limits.h>

enum { SED_SCRIPT_MAX = 1024, COPIES_MAX = 64 };

struct use {
	const struct run *run;
	const struct program *program;
	struct options options;
	struct operands files;
	bool harmless, recursive;
};

struct program {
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

static void add(struct use *u, struct arg arg, enum access access)
{
	if (access == ACCESS_NONE || !arg.text || !*arg.text || arg.process ||
	    str_eq(arg.text, "-"))
		return;
	*ARENA_PUSH(u->run->arena, u->files.items, u->files.count) =
		(struct operand){ arg, access, u->recursive };
}

static void add_tree(struct use *u, struct arg arg, enum access access)
{
	size_t count = u->files.count;
	add(u, arg, access);
	if (u->files.count > count)
		u->files.items[count].recursive = true;
}

static void add_all(struct use *u, struct args args, enum access access)
{
	for (size_t i = 0; i < args.count; i++)
		add(u, args.items[i], access);
}

static struct args files_of(const struct use *u)
{
	const struct option_set *text = &u->program->leading_text;
	return args_from(u->options.operands, text->letters && !options_find(&u->options, *text));
}

/* Any word may be a file, also after the `=` of an option or the `@` of an upload. */
static void add_possible(struct use *u, struct arg arg, enum access access)
{
	if (!arg.text || strpbrk(arg.text, "\n(;") || strstr(arg.text, "://"))
		return;
	const char *mark = strpbrk(arg.text, "=@");
	if (mark && !memchr(arg.text, '/', mark - arg.text) && (*mark == '=' || mark == arg.text))
		arg.text = mark + strspn(mark, "=@");
	/* In `here:/there`, only the first part is on this machine. */
	const char *colon = strstr(arg.text, ":/");
	if (colon)
		arg.text = arena_copy(u->run->arena, arg.text, colon - arg.text);
	add(u, arg, access);
}

static void use_unknown(struct use *u)
{
	for (size_t i = 0; i < u->options.flag_count; i++)
		if (!u->options.flags[i].letter)
			add_possible(u, u->options.flags[i].value, ACCESS_MAYBE);
	for (size_t i = 0; i < u->options.operands.count; i++)
		add_possible(u, u->options.operands.items[i], ACCESS_MAYBE);
}

/* After `run` or `exec`, an absolute path is the container's, unless it is mounted there. */
static void use_container(struct use *u)
{
	struct args words = u->options.operands;
	u->options.operands = (struct args){ 0 };
	bool inside = false;
	for (const struct arg *word = words.items; word < words.items + words.count; word++) {
		if (!inside || *word->text != '/' || strchr(word->text, ':'))
			args_add(u->run->arena, &u->options.operands, *word);
		inside |= among("run exec", word->text);
	}
	use_unknown(u);
}

static void use_tar(struct use *u)
{
	const char *first = u->run->args.count > 1 ? u->run->args.items[1].text : "-";
	const struct flag *file = OPTION(&u->options, "f", "file");
	bool bundled = *first != '-' && strchr(first, 'f') && u->options.operands.count > 1;
	bool creates =
		bundled ? strchr(first, 'c') != NULL : OPTION(&u->options, "c", "create") != NULL;
	use_unknown(u);
	if (bundled || file)
		add(u, bundled ? u->options.operands.items[1] : file->value,
		    creates ? ACCESS_OVERWRITE : ACCESS_MAYBE);
}

static void use_perl(struct use *u)
{
	use_unknown(u);
	if (OPTION(&u->options, "i", NULL))
		add_all(u, args_from(u->options.operands, !OPTION(&u->options, "eE", NULL)),
			ACCESS_CHANGE);
}

static enum access git_access(const char *verb)
{
	if (among("diff show blame annotate grep log cat-file add apply am hash-object", verb))
		return ACCESS_MAYBE;
	if (among("rm mv restore", verb))
		return ACCESS_CHANGE;
	return among("config remote", verb) ? ACCESS_NONE : ACCESS_LOOK;
}

static void use_git(struct use *u)
{
	struct git_line git = git_line_read(u->run->arena, args_from(u->run->args, 1));
	u->harmless = git.effect == GIT_READS && !OPTION(&git.global, "c", "config-env exec-path");
	for (size_t i = 0; i < git.global.flag_count; i++)
		if (flag_is(&git.global.flags[i], (struct option_set){ "C", "git-dir work-tree" }))
			add(u, git.global.flags[i].value, ACCESS_LOOK);
	bool has_pattern = str_eq(git.verb, "grep") && !OPTION(&git.options, "ef", NULL);
	enum access access = git_access(git.verb);
	for (size_t i = has_pattern; i < git.options.operands.count; i++)
		add_possible(u, git.options.operands.items[i], access);
	const struct flag *file = OPTION(&git.options, "F", "file");
	if (file)
		add(u, file->value, ACCESS_READ);
}

static void use_find(struct use *u)
{
	struct find_line find = find_line_read(u->run->arena, args_from(u->run->args, 1));
	u->harmless = !find.deletes && !find.writes;
	for (size_t i = 0; i < find.roots.count; i++) {
		add_tree(u, find.roots.items[i], ACCESS_LOOK);
		if (find.deletes)
			add_tree(u, find_line_found(u->run->arena, &find, i), ACCESS_REMOVE);
	}
}

/* cp, mv and their kin: sources, and then where they go. */
static void use_transfer(struct use *u)
{
	struct args sources = u->options.operands;
	bool rsync = str_eq(u->run->program, "rsync");
	const struct flag *into = rsync ? NULL : OPTION(&u->options, "t", "target-directory");
	if (into ? !into->value.text : sources.count < 2) {
		add_all(u, sources,
			str_eq(u->run->program, "install") ? ACCESS_CHANGE : ACCESS_LOOK);
		return;
	}
	struct arg target = into ? into->value : sources.items[--sources.count];
	/* What a symbolic link names is not touched, and is relative to the link. */
	if (!str_eq(u->run->program, "ln") || !OPTION(&u->options, "s", "symbolic"))
		add_all(u, sources, u->program->each);
	add(u, target, ACCESS_OVERWRITE);
	if (rsync &&
	    OPTION(&u->options, NULL, "delete-before delete-after delete-during delete-excluded") &&
	    !OPTION(&u->options, "n", "dry-run") && sources.count &&
	    str_ends(sources.items->text, "/"))
		add_tree(u, target, ACCESS_REMOVE);
	for (size_t i = 0;
	     i < sources.count && i < COPIES_MAX && (into || str_ends(target.text, "/")); i++) {
		struct arg copy = target;
		const char *slash = strrchr(sources.items[i].text, '/');
		copy.text = ARENA_FORMAT(u->run->arena, "%s/%s", target.text,
					 slash ? slash + 1 : sources.items[i].text);
		add(u, copy, ACCESS_OVERWRITE);
	}
}

static void use_dd(struct use *u)
{
	for (size_t i = 0; i < u->options.operands.count; i++) {
		struct arg arg = u->options.operands.items[i];
		const char *in = str_after(arg.text, "if="), *out = str_after(arg.text, "of=");
		arg.text = in ? in : out;
		add(u, arg, in ? ACCESS_READ : ACCESS_OVERWRITE);
	}
}

/* Only line ranges that print, and substitutions: no `w` or `e`, which write and run. */
static bool sed_script_is_harmless(const char *script)
{
	if (strlen(script) > SED_SCRIPT_MAX)
		return false;
	while (*(script += strspn(script, "0123456789,$;! pdq="))) {
		bool substitutes = *script == 's';
		char delimiter = script[substitutes];
		if (substitutes ? !delimiter || !strchr("/|#,@", delimiter) : delimiter != '/')
			return false;
		script += substitutes + 1;
		for (int left = 1 + substitutes; left; left -= *script++ == delimiter) {
			while (*script == '\\' && script[1])
				script += 2;
			if (!*script ||
			    (*script == '[' && memchr(script, delimiter, strcspn(script, "]"))))
				return false;
		}
		script += strspn(script, "gI");
	}
	return true;
}

static void use_sed(struct use *u)
{
	struct args files = files_of(u);
	bool in_place = OPTION(&u->options, "i", "in-place");
	add_all(u, files, ACCESS_READ);
	if (in_place)
		add_all(u, files, ACCESS_CHANGE);
	u->harmless &= !(in_place && files.count);
	if (!options_find(&u->options, u->program->leading_text))
		u->harmless &= sed_script_is_harmless(options_operand(&u->options, 0));
	for (size_t i = 0; i < u->options.flag_count; i++)
		if (u->options.flags[i].value.text &&
		    flag_is(&u->options.flags[i], u->program->leading_text))
			u->harmless &= sed_script_is_harmless(u->options.flags[i].value.text);
}

static void use_awk(struct use *u)
{
	const char *script = options_operand(&u->options, 0), *print = strstr(script, "print");
	u->harmless &= !strstr(script, "system") && !strpbrk(script, "|@") &&
		       !(print && strchr(print, '>'));
	add_all(u, files_of(u), ACCESS_READ);
}

/* uniq and xxd write to a second operand. */
static void use_filter(struct use *u)
{
	u->harmless &= u->options.operands.count < 2;
	for (size_t i = 0; i < u->options.operands.count; i++)
		add(u, u->options.operands.items[i], i ? ACCESS_OVERWRITE : ACCESS_READ);
}

static void use_tee(struct use *u)
{
	add_all(u, u->options.operands,
		OPTION(&u->options, "a", "append") ? ACCESS_CHANGE : ACCESS_OVERWRITE);
}

static void use_disk_tool(struct use *u)
{
	bool lists = str_eq(u->run->program, "wipefs")
			     ? !OPTION(&u->options, "ao", "all offset")
			     : !str_after(u->run->program, "mk") &&
				       OPTION(&u->options, "lp", "list print dump");
	size_t count = u->options.operands.count;
	lists |= count == 2 && str_eq(options_operand(&u->options, 1), "print");
	lists |= among("status isLuks luksDump open", options_operand(&u->options, 0));
	for (size_t i = 0; i < count; i++)
		if (strchr(options_operand(&u->options, i), '/') || i + 1 == count)
			add(u, u->options.operands.items[i],
			    lists ? ACCESS_LOOK : ACCESS_OVERWRITE);
}

/* These mostly report on a device, and erase it only when told to. */
static void use_drive_tool(struct use *u)
{
	bool erases =
		among("format sanitize write write-zeroes", options_operand(&u->options, 0)) ||
		OPTION(&u->options, "w", "security-erase-enhanced trim-sector-ranges write-sector");
	for (size_t i = 0; i < u->options.operands.count; i++)
		if (*options_operand(&u->options, i) == '/')
			add(u, u->options.operands.items[i],
			    erases ? ACCESS_OVERWRITE : ACCESS_LOOK);
}

static void use_declaration(struct use *u)
{
	for (size_t i = 0; i < u->options.operands.count; i++)
		u->harmless &= !identity_depends_on(options_operand(&u->options, i));
}

/* With no host, ssh is the transport that Git is told to use. */
static void use_ssh(struct use *u)
{
	u->harmless = !u->options.operands.count &&
		      !strcasestr(args_join(u->run->arena, u->run->args), "command");
}

#define SEARCH_VALUED "regexp file after-context before-context context max-count "

static const struct program programs[] = {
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
	{ "mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted cryptsetup pvcreate",
	  .use = use_disk_tool },
	{ "badblocks hdparm nvme", .use = use_drive_tool },
	{ "ddrescue", .use = use_filter },
	{ "tar", .valued = { "f", "file" }, .use = use_tar },
	{ "docker podman nerdctl kubectl oc", .valued = { NULL, "env-file" },
	  .use = use_container },
	{ "curl", .valued = { "oHAXu", "output header user-agent request user" },
	  .writes = { "o", "output" }, .use = use_unknown },
	{ "wget", .valued = { "O", "output-document" }, .writes = { "O", "output-document" },
	  .use = use_unknown },
	{ "ssh", .valued = { "ioplFJ", NULL }, .use = use_ssh },
	{ "perl", .valued = { "eEIM", NULL }, .use = use_perl },
	{ "python python2* python3* node ruby sh bash dash zsh", .valued = { "cepm", "eval print" },
	  .use = use_unknown },
};

static const struct program *find_program(const char *name)
{
	static struct name_index index;
	if (!index.filled)
		for (size_t i = 0; i < COUNT(programs); i++)
			name_index_add(&index, programs[i].names, &programs[i]);
	return name_index_find(&index, name);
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
	static const struct program plain_wrapper = { .harmless = true }, wrapper = { 0 };
	static const struct program other = { .use = use_unknown };
	const struct program *p = run->wraps ? &plain_wrapper : find_program(worst_name(run));
	if (!p)
		p = run->hands_over ? &wrapper : &other;
	struct use u = { run, p,
			 options_read(run->arena, args_from(run->args, 1), p->valued, false),
			 .harmless = p->harmless };
	u.harmless &= !options_find(&u.options, p->harmful);
	u.recursive = options_find(&u.options, p->recursive);
	for (size_t i = 0; i < u.options.flag_count; i++) {
		const struct flag *f = &u.options.flags[i];
		add(&u, f->value,
		    flag_is(f, p->writes)  ? ACCESS_OVERWRITE
		    : flag_is(f, p->reads) ? ACCESS_READ
					   : ACCESS_NONE);
	}
	if (p->use)
		p->use(&u);
	else
		add_all(&u, files_of(&u), p->each);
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
	const struct program *p = u.program;
	/* A word that is not known could be the option that does harm; printf's must come first. */
	size_t exposed = str_eq(run->program, "printf") ? 2 : run->args.count;
	if (p->use == use_declaration || !(p->harmful.letters || p->harmful.names || p->use))
		exposed = 0;
	for (size_t i = 1; i < exposed && i < run->args.count; i++)
		u.harmless &= !run->args.items[i].splits && *run->args.items[i].text != *HOLE;
	return u.harmless;
}

bool programs_include(const char *program)
{
	const struct program *p = find_program(program);
	return p && p->use != use_git && p->use != use_ssh && p->use != use_container &&
	       p->use != use_drive_tool;
}

bool programs_need_operand(const char *program)
{
	const struct program *p = find_program(program);
	return p && p->each >= ACCESS_CHANGE;
}
