/* What xargs, parallel, find and fd start: a command, with words that they supply. */
#include "daemon/permission/shell/unwrap.h"

#include "common/buf.h"
#include "daemon/format/bash/find_line.h"

/* Words are guessed at only for a command of ordinary size, since each guess copies it. */
enum { GUESSED_WORDS_MAX = 256, GUESSED_SIZE_MAX = 4096, GUESSED_ROOTS_MAX = 16 };

/* A copy of args, with each `marker` in them replaced. An empty marker replaces nothing. */
static struct args substituted(struct arena *a, struct args args, const char *marker,
			       const char *value)
{
	struct args out = { 0 };
	bool fits = strnlen(value, GUESSED_SIZE_MAX) < GUESSED_SIZE_MAX;
	for (size_t i = 0; i < args.count; i++) {
		struct arg arg = args.items[i];
		AUTO(buf) struct buf text = { 0 };
		for (const char *next; *marker && (next = strstr(arg.text, marker));
		     arg.text = next + strlen(marker)) {
			buf_add(&text, arg.text, next - arg.text);
			buf_add_str(&text, fits && text.size < GUESSED_SIZE_MAX ? value : HOLE);
		}
		buf_add_str(&text, arg.text);
		arg.text = arena_copy(a, buf_str(&text), text.size);
		args_add(a, &out, arg);
	}
	return out;
}

static void add_words(struct unwrap *u, const char *input, struct args *out)
{
	static const char blanks[] = " \t\n";
	while (*(input += strspn(input, blanks))) {
		size_t size = strcspn(input, blanks);
		struct arg word = { arena_copy(u->arena, input, size), "",
				    .splits = *input == *HOLE, .downloaded = u->input->downloaded };
		args_add(u->arena, out, word);
		input += size;
	}
}

/* The command of an xargs, given this input. */
static struct args fed(struct unwrap *u, const char *input)
{
	const struct flag *replace = OPTION(&u->options, "Ii", "replace");
	const char *marker = !replace ? "" : replace->value.text ?: "{}";
	struct args args = substituted(u->arena, u->options.operands, marker, input);
	if (!replace)
		add_words(u, input, &args);
	return args;
}

void unwrap_xargs(struct unwrap *u)
{
	size_t count = u->options.operands.count;
	bool guesses = count && count < GUESSED_WORDS_MAX && *u->input->text != *HOLE;
	if (count)
		unwrap_add_command(u, fed(u, HOLE))->refined = guesses;
	if (guesses)
		unwrap_add_command(u, fed(u, u->input->text))->basis = BASIS_GUESSED;
}

/* Its command goes through a shell. With none, each input is a command. */
void unwrap_parallel(struct unwrap *u)
{
	struct args all = u->options.operands, command = { all.items, 0 };
	while (command.count < all.count && !str_after(all.items[command.count].text, ":::"))
		command.count++;
	if (!command.count) {
		unwrap_add(u, START_UNCLEAR);
		return;
	}
	struct args words = substituted(u->arena, command, "{}", "\"$1\"");
	args_add(u->arena, &words, arg_of("\"$@\""));
	struct args inputs = args_from(all, command.count + 1);
	if (command.count == all.count && *u->input->text != *HOLE)
		add_words(u, u->input->text, &inputs);
	unwrap_add_joined(u, words)->args = inputs;
}

void unwrap_find(struct unwrap *u)
{
	struct find_line find = find_line_read(u->arena, args_from(u->run->args, 1));
	for (size_t i = 0; i < find.command_count; i++) {
		struct args command = find.commands[i];
		/* A found name starts with its root, and so is never an option. */
		unwrap_add_command(u, substituted(u->arena, command, "{}", "./" HOLE));
		bool guesses = i < GUESSED_ROOTS_MAX && command.count < GUESSED_WORDS_MAX;
		for (size_t r = 0; guesses && r < find.roots.count && r < GUESSED_ROOTS_MAX; r++) {
			const char *found = find_line_found(u->arena, &find, r).text;
			struct args guess = substituted(u->arena, command, "{}", found);
			unwrap_add_command(u, guess)->basis = BASIS_GUESSED;
		}
	}
}

/* `fd PATTERN ROOT -x COMMAND`. What is found goes last, unless a `{}` says where. */
void unwrap_fd(struct unwrap *u)
{
	struct args command = unwrap_words_after(u, u->wrapper->marks);
	if (!command.count)
		return;
	struct args search = { u->run->args.items + 1, u->run->args.count - command.count - 2 };
	struct options given = options_read(u->arena, search, u->wrapper->valued, false);
	const char *pattern = options_operand(&given, 0), *root = options_operand(&given, 1);
	bool selects =
		(*pattern && !str_eq(pattern, ".")) || OPTION(&given, "eS", "extension size");
	bool placed = strstr(args_join(u->arena, command), "{}");
	const char *names[] = { "./" HOLE, ARENA_FORMAT(u->arena, "%s/%s", *root ? root : ".",
							selects ? HOLE : "*") };
	for (size_t i = 0; i < COUNT(names); i++) {
		struct args args = substituted(u->arena, command, "{}", names[i]);
		if (!placed)
			args_add(u->arena, &args, (struct arg){ .text = names[i], .source = "" });
		unwrap_add_command(u, args)->basis = i ? BASIS_GUESSED : BASIS_PLAIN;
	}
}
