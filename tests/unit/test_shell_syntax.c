/* The reader against shfmt: it may call a script unreadable, but may never lose a command. */
#include "common/file.h"
#include "common/json.h"
#include "common/path.h"
#include "daemon/format/bash/syntax.h"
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>

struct tally {
	size_t scripts, commands, unreadable, lost;
};

/* ZUNO_THOROUGH=1 reads many more. */
static size_t scaled(size_t count)
{
	return getenv("ZUNO_THOROUGH") ? 30 * count : count;
}

static void collect_node(const struct node *node, struct strv *names);

static void collect_words(const struct word *word, struct strv *names)
{
	for (; word; word = word->next) {
		for (const struct part *p = word->parts; p; p = p->next) {
			if (p->kind == PART_COMMANDS || p->kind == PART_PROCESS)
				collect_node(p->commands, names);
			else
				collect_words(p->inner, names);
		}
	}
}

/* A command goes by its first word if that is plain, and otherwise by `?`. */
static void add_name(struct strv *names, const char *text, size_t size)
{
	char *name = xstrndup(text, size);
	strv_add(names, !size || strpbrk(name, "'\"\\$`([") ? "?" : name);
	free(name);
}

static void collect_node(const struct node *node, struct strv *names)
{
	for (; node; node = node->next) {
		const struct word *first = node->words;
		while (first && first->assignment)
			first = first->next;
		if (first && node->kind == NODE_SIMPLE)
			add_name(names, first->source, first->size);
		collect_words(node->words, names);
		for (const struct redirect *r = node->redirects; r; r = r->next)
			collect_words(r->target, names);
		collect_node(node->children, names);
	}
}

static void collect_theirs(json_object *value, struct strv *names)
{
	json_object *args = json_at(value, "Args");
	if (str_eq(json_str(value, "Type"), "CallExpr") && json_count(args)) {
		json_object *parts = json_at(json_object_array_get_idx(args, 0), "Parts");
		json_object *part = json_object_array_get_idx(parts, 0);
		bool plain = json_count(parts) == 1 && str_eq(json_str(part, "Type"), "Lit");
		const char *name = plain ? json_str(part, "Value") : "";
		add_name(names, name, strlen(name));
	} else if (str_eq(json_str(value, "Type"), "DeclClause")) {
		strv_add(names, json_str(json_at(value, "Variant"), "Value"));
	}
	JSON_EACH (item, value)
		collect_theirs(item, names);
	JSON_MEMBERS (key, member, value)
		if (*key)
			collect_theirs(member, names);
}

/* NULL if shfmt cannot read it. */
static json_object *read_with_shfmt(const char *text)
{
	static char *path;
	path = path ?: path_join(unit_scratch(), "script");
	FILE *file = fopen(path, "we");
	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
	AUTO(mem) char *command = xformat("exec shfmt -ln bash --to-json <'%s' 2>/dev/null", path);
	FILE *output = popen(command, "re");
	json_object *tree = json_object_from_fd_ex(fileno(output), 1000);
	pclose(output);
	return tree;
}

static void compare(const char *text, const char *label, struct tally *tally)
{
	AUTO(json) json_object *tree = read_with_shfmt(text);
	if (!tree)
		return;
	AUTO(arena) struct arena arena = { 0 };
	AUTO(strv) struct strv ours = { 0 }, theirs = { 0 };
	struct script script =
		syntax_read(&arena, text, strlen(text), false, &(size_t){ SIZE_MAX });
	collect_node(script.root, &ours);
	collect_theirs(tree, &theirs);
	tally->scripts++;
	tally->commands += theirs.count;
	if (script.error) {
		fprintf(stderr, "unreadable (%s): %s\n", script.error, label);
		tally->unreadable++;
		return;
	}
	STRV_EACH (name, &theirs) {
		size_t at = 0;
		while (at < ours.count && !str_eq(ours.items[at], name))
			at++;
		if (at < ours.count) {
			strv_remove(&ours, at);
		} else {
			fprintf(stderr, "lost %s in: %s\n", name, label);
			tally->lost++;
		}
	}
}

static void conclude(const struct tally *t, const char *what)
{
	printf("%zu %s, %zu commands: %zu unreadable, %zu lost\n", t->scripts, what, t->commands,
	       t->unreadable, t->lost);
	fflush(stdout);
	ck_assert_uint_eq(t->lost, 0);
}

/* In a template, %l is a list, %c a command, %w a word and %n a new name. The first few of each
 * kind hold no other, and end the recursion. */
static const char *const lists[] = {
	"%n",
	"%n a",
	"%c",
	"%c",
	"%c; %l",
	"%c && %l",
	"%c ||\n%l",
	"%c | %c",
	"%c |& %c",
	"%c & %l",
	"%c\n%l",
	"%c # don't (\n%l",
	"! %c",
	"time %c",
	"%n <<EOF\n' \" $(%n) `%n`\nEOF\n%l",
	"%n <<'E F' | %n\n$( ' \\\nE F\n%l",
	"%n <<-A <<B\n\ta\n\tA\n${x:-$(%n)}\nB\n%l",
};
static const char *const commands[] = {
	"%n",
	"%n -x",
	"%n %w",
	"%n %w %w",
	"%n \\\n %w",
	"x=%w %n",
	"x=%w",
	"a=(%w %w)",
	"export x=%w",
	"%n >%w 2>&1",
	"<%w %n",
	"%n <<< %w",
	"( %l )",
	"{ %l; }",
	"if %l; then %l; elif %l; then %l; else %l; fi",
	"while %l; do %l; done <%w",
	"for x in %w %w; do %l; done",
	"for ((i = 0; i < 2; i++)); do %l; done",
	"case %w in a | b) %l ;; (*) %l ;& esac",
	"f() { %l; }",
	"function f { %l; }",
	"[[ %w == %w && ( -n %w || a < b ) ]]",
	"[[ %w =~ ^(a|b c)+$ ]]",
	"((x = $(%n) << 1))",
};
static const char *const words[] = {
	"a",
	"'; b # \" \\'",
	"\"a ' \\\" ) #\"",
	"a#b",
	"\\;",
	"\\'",
	"$x",
	"$#",
	"${#x}",
	"${x##*/}",
	"$'a\\'b'",
	"{a,b}",
	"*.c",
	"done",
	"$((1 << 2))",
	"$( %l )",
	"\"$( %l\n)\"",
	"`%n a`",
	"\"`%n \\`%n\\``\"",
	"<( %l )",
	"${x:-%w}",
	"\"${x:+$( %l )}\"",
	"${x/a/%w}",
	"${a[$(%n)]}",
	"$((1 + $( %l )))",
	"%w%w",
};

static void generate(struct buf *out, const char *template, int depth)
{
	for (const char *at = template; *at; at++) {
		if (*at != '%')
			buf_add_char(out, *at);
		else if (*++at == 'n')
			buf_printf(out, "c%zu", out->size);
		else if (*at == 'l')
			generate(out, lists[unit_random(depth > 0 ? COUNT(lists) : 2)], depth - 1);
		else if (*at == 'c')
			generate(out, commands[unit_random(depth > 0 ? COUNT(commands) : 2)],
				 depth - 1);
		else
			generate(out, words[unit_random(depth > 0 ? COUNT(words) : 14)], depth - 1);
	}
}

TEST(no_command_of_a_generated_line_is_lost)
{
	struct tally tally = { 0 };
	for (size_t round = 0; round < scaled(200); round++) {
		AUTO(buf) struct buf line = { 0 };
		generate(&line, "%l", 2 + (int)(round % 5));
		compare(line.data, line.data, &tally);
	}
	conclude(&tally, "generated lines");
	ck_assert_uint_gt(tally.scripts, scaled(150));
	ck_assert_uint_le(tally.unreadable * 100, tally.scripts);
}

static bool is_shell_script(const char *text)
{
	AUTO(mem) char *first = xstrndup(text, strcspn(text, "\n"));
	return str_after(first, "#!") && (strstr(first, "/sh") || strstr(first, "bash"));
}

TEST(no_command_of_the_systems_scripts_is_lost)
{
	glob_t found;
	ck_assert_int_eq(
		glob("{../dev,/usr/{bin,sbin,lib/git-core}/*,/var/lib/dpkg/info/*.p*,/etc/*/*,/usr/{share,lib}/*/*}",
		     GLOB_BRACE, NULL, &found),
		0);
	struct tally tally = { 0 };
	for (size_t i = 0; i < found.gl_pathc && tally.scripts < scaled(30); i++) {
		AUTO(buf) struct buf text = { 0 };
		struct err e;
		if (file_read(found.gl_pathv[i], scaled(16 << 10), &text, &e) &&
		    is_shell_script(buf_str(&text)))
			compare(text.data, found.gl_pathv[i], &tally);
	}
	globfree(&found);
	conclude(&tally, "scripts");
	ck_assert_uint_gt(tally.scripts, 0);
}
