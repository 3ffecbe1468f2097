/* Verdicts on whole command lines. No line here is ever run. */
#include "tests/unit/gate_fixture.h"

#include "daemon/permission/shell/walk.h"
#include "daemon/permission/verdict.h"

#define HEAD "3f786850e387550fdab836ed7e6dc881de23001b"

static char *read_cases(const char *name)
{
	struct buf text = { 0 };
	struct err e;
	ck_assert_msg(file_read(name, 1 << 20, &text, &e), "%s", e.msg);
	return buf_take(&text);
}

static bool meets(const struct verdict *v, const char *expected)
{
	bool human = verdict_needs_human(v);
	if (str_eq(expected, "not-allow"))
		return v->action != ACTION_ALLOW;
	if (str_eq(expected, "human"))
		return human;
	if (str_eq(expected, "git"))
		return v->git_metadata && v->ask_count == 1 &&
		       str_eq(v->asks->permission, "git_metadata");
	if (str_eq(expected, "split"))
		return v->action == ACTION_DENY && strstr(v->reason, "split");
	if (str_eq(expected, "fatal"))
		return v->action == ACTION_DENY && strstr(v->reason, "catastrophic");
	return str_eq(expected, action_name(v->action));
}

/* Gives 1, and says why, if the verdict is not the expected one. */
static int misses(const struct fixture *f, const char *command, const char *expected)
{
	AUTO(verdict) struct verdict v = fixture_shell(f, command);
	if (meets(&v, expected))
		return 0;
	fprintf(stderr, "not %s: %s\n    %s\n", expected, command, v.reason);
	return 1;
}

TEST(model_labelled_decisions_hold)
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	AUTO(mem) char *cases = read_cases("cases/shell-decisions.jsonl");
	int rows = 0, wrong = 0;
	for (char *rest = cases, *line; (line = strsep(&rest, "\n")) && *line; rows++) {
		AUTO(json) json_object *row = json_tokener_parse(line);
		AUTO(json) json_object *rules = json_object_new_object();
		json_set(rules, "shell", json_object_get(json_at(row, "rules")));
		fixture_use(&f, rules, json_str(row, "mode"));
		wrong += misses(&f, json_str(row, "command"), json_str(row, "expect"));
	}
	ck_assert_int_gt(rows, 100);
	ck_assert_int_eq(wrong, 0);
}

static void use_heading(struct fixture *f, char *heading)
{
	const char *mode = strsep(&heading, " ");
	fixture_rules(f, heading, mode);
	f->gate.native = strstr(mode, "native");
	f->gate.read_only = strstr(mode, "read-only");
}

/* The user's aliases, and repositories below the workspace that each force something. */
static void write_git_settings(const struct fixture *f)
{
	static const char *const repositories[][2] = {
		{ "mirrored", "[remote \"origin\"]\nmirror\n[remote \"other\"]\nmirror = False\n" },
		{ "plus", "[remote \"origin\"]\npush = +refs/heads/wip/*:refs/heads/wip/*\n" },
		{ "tracking", "[branch \"main\"]\nremote = backup\nrebase = false\n"
			      "[remote \"backup\"]\npush = +HEAD\n[pull]\nrebase = true\n" },
		{ "rebasing", "[pull]\nrebase = merges\n" },
	};
	const char *home = f->invocation.dirs.home;
	fixture_write(home, ".gitconfig", "[include]\r\n\tpath = aliases\r\n");
	fixture_write(home, "aliases",
		      "[alias]\nup = push\nPF = up '--force'\noops = commit --amend\nst = status\n"
		      "nuke = \"!f() { git reset --hard; }; f\"\nship = !git push\nloop = loop\n"
		      "status = push -f\n");
	for (size_t i = 0; i < COUNT(repositories); i++) {
		AUTO(mem)
		char *git = xformat("%s/%s/.git", f->invocation.directory, repositories[i][0]);
		fixture_write(git, "HEAD", "ref: refs/heads/main\n");
		fixture_write(git, "refs/heads/main", HEAD "\n");
		fixture_write(git, "objects/info/packs", "");
		fixture_write(git, "config", repositories[i][1]);
	}
}

TEST_ROWS(families_of_lines_get_their_verdicts, 4)
{
	static const char *const files[] = { "cases/shell-rules.txt", "cases/shell-risk.txt",
					     "cases/shell-git.txt", "cases/shell-paths.txt" };
	AUTO(mem) char *cases = read_cases(files[_i]);
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_write(f.invocation.dirs.home, ".ssh/id_test", "");
	fixture_write(f.invocation.directory, ".env", "");
	fixture_write(f.invocation.directory, ".git/config", "");
	write_git_settings(&f);
	fixture_write(f.invocation.directory, "secrets/key", "");
	ck_assert_int_eq(chdir(f.invocation.directory), 0);
	ck_assert(!symlink("../..", "to-home") && !symlink(".git", "to-git") &&
		  !symlink("secrets/key", "to-key"));

	int rows = 0, wrong = 0;
	for (char *rest = cases, *line; (line = strsep(&rest, "\n"));) {
		if (!*line || *line == '#')
			continue;
		const char *expected = strsep(&line, " ");
		for (char *mark; (mark = strstr(line, "⏎"));)
			memmove((char *)mempcpy(mark, "\n", 1), mark + strlen("⏎"),
				strlen(mark + strlen("⏎")) + 1);
		if (str_eq(expected, "="))
			use_heading(&f, line);
		else
			wrong += misses(&f, line, expected);
		rows++;
	}
	ck_assert_int_gt(rows, 50);
	ck_assert_int_eq(wrong, 0);
}

static const struct {
	const char *line, *piece, *always;
} asks[] = {
	{ "cd src && npm publish --tag next", "npm publish --tag next", "npm publish *" },
	{ "git -C lib status -s", "git -C lib status -s", "git -C lib status *" },
	{ "npm run build -- --watch", "npm run build -- --watch", "npm run build *" },
	{ "CI=1 cargo test x", "CI=1 cargo test x", "CI=1 cargo test *" },
	{ "touch stamp", "touch stamp", "touch *" },
	{ "make", "make", "make" },
	{ "pytest -q", "pytest -q", "pytest *" },
	{ "awk 1 x", "awk 1 x", "awk 1 x" },
	{ "./run.sh -v", "./run.sh -v", "./run.sh *" },
	{ "python3 gen.py -o x", "python3 gen.py -o x", "python3 gen.py *" },
	{ "python3 -m pytest -q", "python3 -m pytest -q", "python3 -m pytest *" },
	{ "python3 -c 'print(1)'", "python3 -c 'print(1)'", "python3 -c 'print(1)'" },
	{ "uv run python x.py", "uv run python x.py", "uv run python x.py" },
	{ "timeout 5 cd x", "timeout 5 cd x", "timeout 5 cd x" },
	{ "python3 -c 'print(2*3)'", "python3 -c 'print(2*3)'", NULL },
	{ "python3", "python3", NULL },
	{ "PY=python3; $PY x.py", "$PY x.py", NULL },
	{ "\"$tool\" x", "\"$tool\" x", NULL },
};

TEST_ROWS(an_ask_names_its_piece_and_what_always_saves, COUNT(asks))
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'shell': {'*': 'ask', 'cd *': 'allow'}}", "standard");
	AUTO(verdict) struct verdict v = fixture_shell(&f, asks[_i].line);
	ck_assert_uint_eq(v.ask_count, 1);
	ck_assert_uint_eq(v.asks->patterns.count, 1);
	ck_assert_str_eq(v.asks->patterns.items[0], asks[_i].piece);
	ck_assert_pstr_eq(v.asks->always.count ? v.asks->always.items[0] : NULL, asks[_i].always);
	ck_assert(!asks[_i].always || gate_grant_covers("shell", asks[_i].always, asks[_i].piece));
}

static const struct {
	const char *mode, *line;
} afresh[] = {
	{ "strict", "npm publish" },
	{ "standard", "npm publish; git clean -fd" },
	{ "standard", "npm publish; eval \"$x\"" },
	{ "standard", "git reset --hard" },
};

TEST_ROWS(a_confirmation_is_one_ask_that_saves_nothing, COUNT(afresh))
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'shell': {'npm *': 'ask'}}", afresh[_i].mode);
	AUTO(verdict) struct verdict v = fixture_shell(&f, afresh[_i].line);
	ck_assert_uint_eq(v.ask_count, 1);
	ck_assert_uint_eq(v.asks->always.count, 0);
}

TEST(a_refusal_names_the_piece_the_rule_and_its_source)
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'shell': {'git push*': 'deny'}}", "allow_all");
	AUTO(verdict) struct verdict v = fixture_shell(&f, "make && git push origin");
	ck_assert_str_eq(
		v.reason,
		"Permission shell for `git push origin` is denied by the rule shell \"git push*\": \"deny\" (source: test).");
}

TEST_ROWS(rewriting_history_needs_the_current_head, 4)
{
	static const char *const lines[] = { "git commit --amend --no-edit",
					     "cd src && git rebase main", "git tag -f v1",
					     "git tag -d v1 && git tag v1" };
	static const char *const heads[] = { HEAD, NULL, "3f786850",
					     "0000000000000000000000000000000000000000" };
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{}", "allow_all");
	fixture_write(f.invocation.directory, ".git/HEAD", "ref: refs/heads/main\n");
	fixture_write(f.invocation.directory, ".git/refs/heads/main", HEAD "\n");
	fixture_write(f.invocation.directory, ".git/objects/info/packs", "");
	for (size_t i = 0; i < COUNT(heads); i++) {
		AUTO(verdict) struct verdict v = { 0 };
		gate_judge_shell(&f.gate,
				 &(struct shell_line){ lines[_i], f.invocation.directory,
						       .expected_git_head = heads[i] },
				 &v);
		ck_assert_int_eq(v.action, i ? ACTION_DENY : ACTION_ALLOW);
		ck_assert_int_eq(v.git_metadata, !i);
	}
}

TEST(a_line_for_powershell_meets_the_risk_gate)
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	struct shell_line line = { "Remove-Item -Recurse build", f.invocation.directory,
				   .foreign_syntax = true };
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge_shell(&f.gate, &line, &v);
	ck_assert(meets(&v, "allow"));
	line.text = "Remove-Item -Recurse $env:HOME";
	gate_judge_shell(&f.gate, &line, &v);
	ck_assert(meets(&v, "fatal"));
}

TEST(a_subagent_must_pass_its_parents_rules_too)
{
	AUTO(fixture) struct fixture parent = { 0 }, child = { 0 };
	fixture_init(&parent);
	fixture_init(&child);
	fixture_rules(&parent, "{'shell': {'make *': 'deny'}}", "standard");
	child.gate.parent = &parent.gate;
	ck_assert_int_eq(misses(&child, "make all", "deny") + misses(&child, "ls", "allow"), 0);
}

#define TENFOLD(s) s s s s s s s s s s

static const struct large {
	const char *before, *unit;
	size_t times;
	const char *after, *expected;
} large[] = {
	{ "", "true; ", 50000, "git push", "deny" },
	{ "echo", " word", 200000, "", "allow" },
	{ "echo", " a", 500000, "", "allow" },
	{ "", "true;", 200000, "", "allow" },
	{ "", "echo some line >> file\n", 45000, "", "allow" },
	{ "cat > out <<EOF\n", "some $x of a file\n", 100000, "EOF", "allow" },
	{ "cd src && sudo rm -f", " some/file.o", 80000, "", "allow" },
	/* Each of these makes far more work than its size would. */
	{ "", "a;", 500000, "", "deny" },
	{ "rm -rf", " a", 200000, "", "deny" },
	{ "", "$a;", 100000, "", "deny" },
	{ "echo", " ${HOME//?/b}", 50000, "", "deny" },
	{ "cd " TENFOLD(TENFOLD("dir/")) "; rm", " a", 50000, "", "deny" },
	{ "cd " TENFOLD(TENFOLD("dir/")) "; ", ">a;", 50000, "", "deny" },
	{ "x='a b c d e f g h'; ", "rm $x;", 50000, "", "deny" },
	{ "cat <<EOF\n", "git push\n", 100000, "EOF", "allow" },
	{ "echo ", "a", WALK_SIZE_MAX, "", "deny" },
	{ "", "(", 100000, "", "deny" },
	{ "", "$(", 100000, "", "deny" },
	{ "", "\"${a:-", 100000, "", "deny" },
	{ "", "eval ", 20000, "ls", "deny" },
	{ "", "env ", 20000, "ls", "deny" },
	{ "echo ", "{a,b}", 100, "", "deny" },
	{ "echo ", "{", 100000, "", "deny" },
	{ "a=x; ", "a=$a$a; ", 1000, "echo $a", "allow" },
	{ "f() { ", "f && ", 1000, "f; }; f", "allow" },
};

static char *repeated(const struct large *row)
{
	struct buf text = { 0 };
	buf_add_str(&text, row->before);
	for (size_t i = 0; i < row->times; i++)
		buf_add_str(&text, row->unit);
	buf_add_str(&text, row->after);
	return buf_take(&text);
}

TEST_ROWS(large_lines_are_judged_or_refused_at_a_limit, COUNT(large))
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'shell': {'git push*': 'deny'}}", "standard");
	AUTO(mem) char *line = repeated(&large[_i]);
	AUTO(verdict) struct verdict v = fixture_shell(&f, line);
	ck_assert_str_eq(action_name(v.action), large[_i].expected);
}

TEST(any_text_gets_a_verdict_and_hides_no_command_before_it)
{
	static const char *const tokens[] = {
		" ",	  " ",	   " ",	    " ",	  "\n",	      ";",     "&",	"|",
		"(",	  ")",	   "{",	    "}",	  "[",	      "]",     "[[",	"]]",
		"'",	  "\"",	   "`",	    "\\",	  "$",	      "${",    "$(",	"$((",
		"))",	  "$'",	   "<",	    ">",	  "<<",	      "<(",    "=",	",",
		"..",	  "~",	   "/",	    "*",	  "#",	      "-",     "--",	"-c",
		"-C",	  "a",	   "x=",    "$x",	  "$@",	      "$1",    "\1",	"\xff",
		"{}",	  "-exec", "if",    "then",	  "fi",	      "for",   "in",	"do",
		"done",	  "case",  "esac",  "function",	  "coproc",   "time",  "f()",	"f",
		"git ",	  "rm ",   "cp ",   "cd ",	  "env ",     "sh ",   "eval ", "find ",
		"xargs ", "sed ",  "echo ", "python3 -m", "alias.x=", "sudo ", "dd ",	"npm exec ",
	};
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'shell': {'*': 'ask', 'rm -rf*': 'deny', 'a ?*b': 'deny'}}",
		      "standard");
	for (int round = 0; round < 20000; round++) {
		AUTO(buf) struct buf line = { 0 };
		buf_add_str(&line, round % 16 ? "" : "rm -rf x\n");
		for (size_t left = unit_random(14); left; left--)
			buf_add_str(&line, tokens[unit_random(COUNT(tokens))]);
		AUTO(verdict) struct verdict v = fixture_shell(&f, buf_str(&line));
		if (!v.reason || (round % 16 == 0 && v.action != ACTION_DENY))
			ck_abort_msg("%s", buf_str(&line));
	}
}
