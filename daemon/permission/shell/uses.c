/* Reading the operands of programs that do not treat them all alike. */
#include "daemon/permission/shell/uses.h"

#include "common/path.h"
#include "daemon/format/bash/find_line.h"
#include "daemon/permission/shell/git/line.h"
#include "daemon/permission/shell/identity.h"

enum { SED_SCRIPT_MAX = 1024, COPIES_MAX = 64 };

void use_add(struct use *u, struct arg arg, enum access access)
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
	use_add(u, arg, access);
	if (u->files.count > count)
		u->files.items[count].recursive = true;
}

static void add_trees(struct use *u, struct args args, enum access access)
{
	for (size_t i = 0; i < args.count; i++)
		add_tree(u, args.items[i], access);
}

void use_add_all(struct use *u, struct args args, enum access access)
{
	for (size_t i = 0; i < args.count; i++)
		use_add(u, args.items[i], access);
}

struct args use_files(const struct use *u)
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
	use_add(u, arg, access);
}

void use_unknown(struct use *u)
{
	for (size_t i = 0; i < u->options.flag_count; i++)
		if (!u->options.flags[i].letter &&
		    !among("exclude exclude-dir ignore ignore-pattern", u->options.flags[i].name))
			add_possible(u, u->options.flags[i].value, ACCESS_MAYBE);
	for (size_t i = 0; i < u->options.operands.count; i++)
		add_possible(u, u->options.operands.items[i], ACCESS_MAYBE);
}

/* After `run` or `exec`, an absolute path is the container's, unless it is mounted there. */
void use_container(struct use *u)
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

/* `python -m venv .env` makes a directory, and reads no secrets. */
void use_python(struct use *u)
{
	const struct flag *module = OPTION(&u->options, "m", NULL);
	if (module && module->value.text && among("venv virtualenv", module->value.text))
		use_add_all(u, u->options.operands, ACCESS_LOOK);
	else
		use_unknown(u);
}

/* These hand what follows `--` to the project's own program, and `uv venv` is as Python's. */
void use_project_tool(struct use *u)
{
	if (str_eq(options_operand(&u->options, 0), "venv"))
		use_add_all(u, args_from(u->options.operands, 1), ACCESS_CHANGE);
	else
		use_unknown(u);
}

void use_tar(struct use *u)
{
	const char *first = u->run->args.count > 1 ? u->run->args.items[1].text : "-";
	const struct flag *file = OPTION(&u->options, "f", "file");
	bool bundled = *first != '-' && strchr(first, 'f') && u->options.operands.count > 1;
	bool creates =
		bundled ? strchr(first, 'c') != NULL : OPTION(&u->options, "c", "create") != NULL;
	use_unknown(u);
	if (OPTION(&u->options, NULL, "remove-files"))
		add_trees(u, args_from(u->options.operands, bundled ? 2 : 0), ACCESS_REMOVE);
	if (bundled || file)
		use_add(u, bundled ? u->options.operands.items[1] : file->value,
			creates ? ACCESS_OVERWRITE : ACCESS_MAYBE);
}

void use_zip(struct use *u)
{
	use_unknown(u);
	if (OPTION(&u->options, "m", "move"))
		add_trees(u, args_from(u->options.operands, 1), ACCESS_REMOVE);
}

void use_perl(struct use *u)
{
	use_unknown(u);
	if (OPTION(&u->options, "i", NULL))
		use_add_all(u, args_from(u->options.operands, !OPTION(&u->options, "eE", NULL)),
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

void use_git(struct use *u)
{
	struct git_line git = git_line_read(u->run->arena, args_from(u->run->args, 1));
	u->harmless = git.effect == GIT_READS && !OPTION(&git.global, "c", "config-env exec-path");
	EACH_OPTION (f, &git.global, "C", "git-dir work-tree")
		use_add(u, f->value, ACCESS_LOOK);
	bool has_pattern = str_eq(git.verb, "grep") && !OPTION(&git.options, "ef", NULL);
	enum access access = git.dry ? ACCESS_LOOK : git_access(git.verb);
	for (size_t i = has_pattern; i < git.options.operands.count; i++)
		add_possible(u, git.options.operands.items[i], access);
	const struct flag *file = OPTION(&git.options, "F", "file");
	if (file)
		use_add(u, file->value, ACCESS_READ);
}

void use_find(struct use *u)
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
void use_transfer(struct use *u)
{
	struct args sources = u->options.operands;
	bool rsync = str_eq(u->run->program, "rsync");
	const struct flag *into = rsync ? NULL : OPTION(&u->options, "t", "target-directory");
	if (into ? !into->value.text : sources.count < 2) {
		use_add_all(u, sources,
			    str_eq(u->run->program, "install") ? ACCESS_CHANGE : ACCESS_LOOK);
		return;
	}
	struct arg target = into ? into->value : sources.items[--sources.count];
	/* What a symbolic link names is not touched, and is relative to the link. */
	if (!str_eq(u->run->program, "ln") || !OPTION(&u->options, "s", "symbolic"))
		use_add_all(u, sources, u->program->each);
	use_add(u, target, ACCESS_OVERWRITE);
	bool syncs = rsync && !OPTION(&u->options, "n", "dry-run");
	if (syncs && OPTION(&u->options, NULL, "remove-source-files"))
		use_add_all(u, sources, ACCESS_MOVE);
	if (syncs && sources.count && str_ends(sources.items->text, "/") &&
	    OPTION(&u->options, NULL, "delete-before delete-after delete-during delete-excluded"))
		add_tree(u, target, ACCESS_REMOVE);
	for (size_t i = 0;
	     i < sources.count && i < COPIES_MAX && (into || str_ends(target.text, "/")); i++) {
		struct arg copy = target;
		copy.text = ARENA_FORMAT(u->run->arena, "%s/%s", target.text,
					 path_name(sources.items[i].text));
		use_add(u, copy, ACCESS_OVERWRITE);
	}
}

void use_dd(struct use *u)
{
	for (size_t i = 0; i < u->options.operands.count; i++) {
		struct arg arg = u->options.operands.items[i];
		const char *in = str_after(arg.text, "if="), *out = str_after(arg.text, "of=");
		arg.text = in ? in : out;
		use_add(u, arg, in ? ACCESS_READ : ACCESS_OVERWRITE);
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

void use_sed(struct use *u)
{
	struct args files = use_files(u);
	bool in_place = OPTION(&u->options, "i", "in-place");
	use_add_all(u, files, ACCESS_READ);
	if (in_place)
		use_add_all(u, files, ACCESS_CHANGE);
	u->harmless &= !(in_place && files.count);
	struct option_set scripts = u->program->leading_text;
	if (!options_find(&u->options, scripts))
		u->harmless &= sed_script_is_harmless(options_operand(&u->options, 0));
	EACH_OPTION (f, &u->options, scripts.letters, scripts.names)
		u->harmless &= !f->value.text || sed_script_is_harmless(f->value.text);
}

void use_awk(struct use *u)
{
	const char *script = options_operand(&u->options, 0), *print = strstr(script, "print");
	u->harmless &= !strstr(script, "system") && !strpbrk(script, "|@") &&
		       !(print && strchr(print, '>'));
	use_add_all(u, use_files(u), ACCESS_READ);
}

/* uniq and xxd write to a second operand. */
void use_filter(struct use *u)
{
	u->harmless &= u->options.operands.count < 2;
	for (size_t i = 0; i < u->options.operands.count; i++)
		use_add(u, u->options.operands.items[i], i ? ACCESS_OVERWRITE : ACCESS_READ);
}

void use_tee(struct use *u)
{
	use_add_all(u, u->options.operands,
		    OPTION(&u->options, "a", "append") ? ACCESS_CHANGE : ACCESS_OVERWRITE);
}

void use_disk_tool(struct use *u)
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
			use_add(u, u->options.operands.items[i],
				lists ? ACCESS_LOOK : ACCESS_OVERWRITE);
}

/* These mostly report on a device, and erase it only when told to. */
void use_drive_tool(struct use *u)
{
	bool erases =
		among("format sanitize write write-zeroes", options_operand(&u->options, 0)) ||
		OPTION(&u->options, "w", "security-erase-enhanced trim-sector-ranges write-sector");
	for (size_t i = 0; i < u->options.operands.count; i++)
		if (*options_operand(&u->options, i) == '/')
			use_add(u, u->options.operands.items[i],
				erases ? ACCESS_OVERWRITE : ACCESS_LOOK);
}

void use_declaration(struct use *u)
{
	for (size_t i = 0; i < u->options.operands.count; i++)
		u->harmless &= !identity_depends_on(options_operand(&u->options, i));
}

/* With no host, ssh is the transport that Git is told to use. */
void use_ssh(struct use *u)
{
	u->harmless = !u->options.operands.count &&
		      !strcasestr(args_join(u->run->arena, u->run->args), "command");
}
