/* Respelling PowerShell as bash. */
#include "daemon/format/bash/powershell.h"

#include "common/buf.h"
#include "daemon/format/pattern.h"

#include <ctype.h>

enum { WORD_MAX = 32 };

/* In lower case, since PowerShell ignores it. */
static const struct respelling {
	const char *names, *bash;
	bool is_command;
} respellings[] = {
	{ "remove-item ri rm rmdir rd del erase", "rm -r", true },
	{ "move-item mi move", "mv", true },
	{ "set-location sl chdir push-location", "cd", true },
	{ "-path -path: -literalpath -literalpath: -destination -destination: -recurse -force", "",
	  false },
	{ "$home $env:home $env:userprofile ${env:home} ${env:userprofile}", "${HOME}", false },
	{ "$pwd $env:pwd", "${PWD}", false },
};

static size_t word_size(const char *text)
{
	const char *close =
		str_after(text, "${") ? memchr(text, '}', strnlen(text, WORD_MAX)) : NULL;
	if (close)
		return close + 1 - text;
	size_t size = *text == '$';
	while (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] == '-' ||
	       text[size] == ':')
		size++;
	return size;
}

/* NULL for a word that stays as it is. */
static const char *respelled(const char *word, size_t size, bool starts_command)
{
	char lower[WORD_MAX] = "";
	for (size_t i = 0; size < WORD_MAX && i < size; i++)
		lower[i] = (char)tolower((unsigned char)word[i]);
	for (const struct respelling *r = respellings; r < respellings + COUNT(respellings); r++)
		if ((starts_command || !r->is_command) && among(r->names, lower))
			return r->bash;
	return NULL;
}

const char *powershell_as_bash(struct arena *a, const char *text)
{
	AUTO(buf) struct buf out = { 0 };
	for (bool starts_command = true; *text;) {
		size_t size = word_size(text);
		const char *bash = size ? respelled(text, size, starts_command) : NULL;
		if (bash)
			buf_add_str(&out, bash);
		else if (size)
			buf_add(&out, text, size);
		else if (*text == '\\' && out.size && !isspace((unsigned char)text[-1]))
			buf_add_char(&out, '/');
		else
			buf_add_char(&out, *text == ',' ? ' ' : *text);
		if (*text != ' ' && *text != '\t')
			starts_command = strchr(";|&{(\n", *text);
		text += size ?: 1;
	}
	return arena_copy(a, buf_str(&out), out.size);
}
