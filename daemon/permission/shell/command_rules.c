/* Matching one command against the `shell` rules. */
#include "daemon/permission/shell/command_rules.h"

#include "common/buf.h"
#include "daemon/format/budget.h"
#include "daemon/format/name_index.h"
#include "daemon/permission/shell/git/line.h"
#include "daemon/permission/shell/programs.h"
#include "daemon/permission/shell/wrappers.h"

#include <ctype.h>

/* The cost is the same for any number of rules, so that adding a rule never makes a line too
 * complex to judge. */
enum { EVERY_RULE_COST = 128 };

struct form {
	const char *text;
	size_t size;
	bool as_written;
	bool open; /* a rule could hide in its holes */
};

struct subject {
	const struct run *run;
	struct form forms[6];
	size_t form_count;
	struct args tail; /* from the subcommand on */
	const struct rule *hidden;
};

/* The options that take a value before a subcommand; NULL unless the program is known to have one.
 */
static const struct option_set *subcommand_options(const char *program)
{
	static const struct tool {
		const char *names;
		struct option_set valued;
	} tools[] = {
		{ "npm pnpm yarn",
		  { "CwF",
		    "prefix workspace registry loglevel userconfig cache cwd dir filter tag" } },
		{ "docker podman", { "Hcl", "host context config log-level" } },
		{ "kubectl helm oc",
		  { "nsv", "namespace context kubeconfig kube-context cluster user server" } },
		{ "cargo", { "CZ", "config color manifest-path" } },
		{ "make gmake just go", { "CfIoW", "directory file makefile" } },
		{ "gh glab", { "R", "repo" } },
		{ "aws gcloud az", { NULL, "profile region output endpoint-url project account" } },
		{ "pip pip3 uv poetry", { "C", "python proxy cache-dir log directory project" } },
		{ "terraform tofu pulumi gradle mvn rake brew dnf svn hg bun bundle", { 0 } },
		{ "apt apt-get systemctl", { "octHM", "option" } },
	};
	const struct tool *tool = FIND_ROW(tools, program);
	return tool ? &tool->valued : str_eq(program, "git") ? &git_global_valued : NULL;
}

/* The arguments' leading options, and from the subcommand on. Cargo's `+nightly` is one too. */
static struct options leading_options(const struct run *run)
{
	struct args rest = args_from(run->args, 1);
	const struct option_set *valued = subcommand_options(run->program);
	rest = args_from(rest, valued && rest.count && *rest.items->text == '+');
	return options_read(run->arena, rest, valued ? *valued : (struct option_set){ 0 }, true);
}

static void add_form(struct subject *s, const char *text, bool as_written)
{
	struct form *form = s->forms;
	while (form < s->forms + s->form_count && !str_eq(form->text, text))
		form++;
	if (form == s->forms + s->form_count)
		s->forms[s->form_count++] = (struct form){ text, strlen(text), as_written, false };
	form->open |= !as_written && strchr(text, *HOLE);
}

/* A wildcard in the place of a program or subcommand expands to the name of some file, so from the
 * wildcard on the word is not known. */
static void add_word(struct buf *out, const struct arg *arg, const char *text, bool names_command)
{
	bool globbed = arg->glob && names_command && strpbrk(text, "*?[");
	buf_add(out, text, globbed ? strcspn(text, "*?[") : strlen(text));
	buf_add_str(out, globbed ? HOLE : "");
}

static void add_respelling(struct subject *s, struct args rest, bool drop_unknown)
{
	const struct run *run = s->run;
	const struct arg *first = run->args.items;
	AUTO(buf) struct buf text = { 0 };
	add_word(&text, first, first->splits ? HOLE : run->program, true);
	for (const struct arg *arg = rest.items; arg < rest.items + rest.count; arg++) {
		if (drop_unknown && arg->splits && !arg->text[strspn(arg->text, HOLE)])
			continue;
		buf_add_char(&text, ' ');
		add_word(&text, arg, arg->text,
			 arg == rest.items && arg->glob && !strpbrk(arg->text, "./") &&
				 !programs_include(run->program));
	}
	add_form(s, arena_copy(run->arena, text.data, text.size), false);
}

static void subject_init(struct subject *s)
{
	const struct run *run = s->run;
	add_form(s, run->written, true);
	const char *text = run_text(run, false);
	bool spaced = run->args.count && strchr(run->args.items[0].text, ' ');
	add_form(s, text, !spaced);
	if (!run->args.count)
		return;
	struct args rest = args_from(run->args, 1);
	if (run->assignments.count && arg_is_known(run->args.items))
		add_form(s, args_join(run->arena, run->args), false);
	add_respelling(s, rest, false);
	if (strchr(text, *HOLE))
		add_respelling(s, rest, true);
	s->tail = rest;
	if (!rest.count || !*rest.items->text || !strchr("-+", *rest.items->text))
		return;
	struct options o = leading_options(run);
	s->tail = o.operands;
	bool takes_files = programs_include(run->program);
	if (o.unclear && !takes_files) {
		add_respelling(s, (struct args){ &(struct arg){ .text = HOLE }, 1 }, false);
	} else if (o.operands.count && !wrappers_include(run->program)) {
		/* With its options gone, a file's name must not pass for one. */
		char first = *o.operands.items->text;
		if (first != '-' && !(takes_files && first == *HOLE))
			add_respelling(s, o.operands, false);
	}
}

static bool has_letter(const struct run *run, char letter)
{
	static const struct {
		const char *programs, *letters, *name;
	} synonyms[] = {
		{ "rm cp chmod chown chgrp", "rR", "--recursive" },
		{ "rm cp mv ln git docker", "f", "--force" },
		{ "sed", "i", "--in-place" },
		{ "npm pnpm", "g", "--global" },
	};
	const char *letters = (char[]){ letter, 0 }, *name = "";
	for (size_t i = 0; i < COUNT(synonyms); i++) {
		if (strchr(synonyms[i].letters, letter) &&
		    among(synonyms[i].programs, run->program)) {
			letters = synonyms[i].letters;
			name = synonyms[i].name;
		}
	}
	for (size_t i = 1; i < run->args.count && !str_eq(run->args.items[i].text, "--"); i++) {
		const char *word = run->args.items[i].text;
		if (*word == '-' &&
		    (word[1] == '-' ? str_after(name, word) : strpbrk(word, letters)))
			return true;
	}
	return false;
}

static bool has_option(const struct run *run, const char *option, size_t size, bool open_ended)
{
	for (size_t i = 1; i < run->args.count && !str_eq(run->args.items[i].text, "--"); i++) {
		const char *word = run->args.items[i].text;
		if (strncmp(word, option, size) == 0 &&
		    (open_ended || !word[size] || word[size] == '='))
			return true;
	}
	if (size == strlen("--force") && str_after(option, "--force"))
		return has_letter(run, 'f');
	if (size == strlen("--recursive") && str_after(option, "--recursive"))
		return has_letter(run, 'r');
	/* Only some programs are known to bundle letters; others have long options with one dash.
	 */
	bool bundles = size == 2 ||
		       among("rm cp mv ln chmod chown chgrp git sed tar docker", run->program);
	for (size_t i = 1; i < size; i++)
		if (!bundles || !isalpha((unsigned char)option[i]) || !has_letter(run, option[i]))
			return false;
	return size > 1;
}

/* For a rule such as `rm -rf*` or `git push --force*`: the same options, in any order or place. */
static bool same_options(const struct subject *s, const char *pattern)
{
	const struct run *run = s->run;
	const char *at = *pattern == *run->program ? str_after(pattern, run->program) : NULL;
	if (!at || *at != ' ' || !strstr(at, " -"))
		return false;
	for (size_t next = 0; *at == ' ' && at[1] != '*';) {
		size_t size = strcspn(++at, " *?");
		if (*at == '-') {
			if (!has_option(run, at, size, at[size] == '*'))
				return false;
			next = SIZE_MAX;
		} else if (next >= s->tail.count || strlen(s->tail.items[next].text) != size ||
			   memcmp(s->tail.items[next++].text, at, size) != 0) {
			return false;
		}
		at += size;
	}
	return str_eq(at, "*") || str_eq(at, " *");
}

/* `rm "$file"` cannot be a harmful `rm -rf`: were its one word an option, there would be no file to
 * remove. */
static bool rules_out_option(const struct run *run, const char *pattern)
{
	const char *rest = str_after(pattern, run->program);
	return rest && str_after(rest, " -") && run->args.count == 2 &&
	       !run->args.items[1].splits && programs_need_operand(run->program);
}

static bool covers(const struct rule_entry *entry, void *subject)
{
	struct subject *s = subject;
	bool allows = entry->rule.action == ACTION_ALLOW;
	bool by_path = s->run->args.count && s->run->program != s->run->args.items[0].text;
	bool could = false;
	for (size_t i = 0; i < entry->spelling_count; i++) {
		const struct spelling *spelling = &entry->spellings[i];
		if (spelling->kind != SPELLING_WHOLE &&
		    !(spelling->kind == SPELLING_PROGRAM && by_path))
			continue;
		for (const struct form *form = s->forms; form < s->forms + s->form_count; form++) {
			if ((form->as_written || !allows) &&
			    pattern_match(&spelling->pattern, form->text, form->size))
				return true;
			could |= form->open && !allows &&
				 pattern_could_match(&spelling->pattern, form->text, form->size);
		}
	}
	if (!allows && same_options(s, entry->rule.pattern))
		return true;
	if (could && !rules_out_option(s->run, entry->rule.pattern) &&
	    (!s->hidden || entry->rule.action > s->hidden->action))
		s->hidden = &entry->rule;
	return false;
}

/* A hole may hold any byte, and an option may be a rule's under another name. */
static uint64_t sketch_of(const struct subject *s)
{
	uint64_t sketch = 0;
	for (const struct form *form = s->forms; form < s->forms + s->form_count; form++)
		sketch |= form->open || strstr(form->text, " -")
				  ? SKETCH_ANY
				  : pattern_sketch(form->text, form->size);
	return sketch;
}

struct command_ruling command_rule(const struct ruleset *rules, const char *permission,
				   const struct run *run)
{
	struct subject s = { .run = run };
	subject_init(&s);
	uint64_t sketch = sketch_of(&s);
	budget_spend(run->budget, sketch == SKETCH_ANY ? EVERY_RULE_COST * s.form_count : 0);
	const struct rule_entry *matched = ruleset_find(rules, permission, covers, &s, sketch);
	return (struct command_ruling){ matched, s.hidden };
}

static bool is_subcommand(const struct arg *arg)
{
	return isalpha((unsigned char)*arg->text) && !arg->text[strcspn(arg->text, " /" HOLE)] &&
	       !arg->glob;
}

/* How many arguments name what is done; 0 if that takes all of them. */
static size_t naming_count(const struct run *run)
{
	const char *first = run->args.count > 1 ? run->args.items[1].text : "";
	if (wrappers_include(run->program)) {
		if (run->args.count > 2 && str_eq(first, "-m"))
			return 3;
		return *first && *first != '-' && !run->hands_over && !wrappers_include(first) ? 2
											       : 0;
	}
	if (programs_include(run->program))
		return !among("sed awk gawk mawk", run->program);
	struct args tail = leading_options(run).operands;
	if (!tail.count || !is_subcommand(tail.items))
		return !subcommand_options(run->program);
	size_t count = run->args.count - tail.count + 1;
	if (!among("run exec x dlx compose submodule", tail.items->text))
		return count;
	bool named = tail.count > 1 && is_subcommand(&tail.items[1]);
	return named && !wrappers_include(tail.items[1].text) ? count + 1 : 0;
}

const char *command_always(const struct run *run)
{
	struct run named = *run;
	size_t count = run->args.count ? naming_count(run) : 0;
	if (count)
		named.args.count = count;
	/* In the next line the same variable may stand for something else. */
	for (size_t i = 0; i < named.args.count; i++)
		if (named.args.items[i].constant)
			return NULL;
	const char *text = run_text(&named, true);
	bool runs_anything = wrappers_include(run->program) && run->args.count < 2;
	if (runs_anything || !pattern_is_literal(text) || strchr(run_text(&named, false), *HOLE))
		return NULL;
	return count ? ARENA_FORMAT(run->arena, "%s *", text) : text;
}
