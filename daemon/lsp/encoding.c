/* How the Language Server Protocol spells files, languages, text and positions. */
#include "daemon/lsp/encoding.h"

#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <ctype.h>
#include <curl/curl.h>

char *lsp_uri_of(const char *path)
{
	struct buf uri = { 0 };
	buf_add_str(&uri, "file://");
	for (size_t size; *path == '/'; path += size) {
		size = strcspn(++path, "/");
		char *segment = size ? curl_easy_escape(NULL, path, (int)size) : NULL;
		buf_printf(&uri, "/%s", segment ?: "");
		curl_free(segment);
	}
	return buf_take(&uri);
}

char *lsp_path_of(const char *uri)
{
	const char *rest = str_after(uri ?: "", "file:");
	if (rest)
		rest = str_after(rest, "//localhost") ?: str_after(rest, "//") ?: rest;
	if (!rest || *rest != '/')
		return NULL;
	int size = 0;
	char *decoded = curl_easy_unescape(NULL, rest, 0, &size);
	char *path = decoded && strlen(decoded) == (size_t)size ? path_clean("/", decoded) : NULL;
	curl_free(decoded);
	return path;
}

/* Any other language goes by its extension, as C, Go, Java and Lua do. */
static const struct {
	const char *language, *extensions;
} languages[] = {
	{ "c", " h " },
	{ "clojure", " clj cljs cljc " },
	{ "cpp", " cc cxx c++ hh hpp hxx C " },
	{ "csharp", " cs " },
	{ "elixir", " ex exs " },
	{ "erlang", " erl hrl " },
	{ "fsharp", " fs " },
	{ "haskell", " hs " },
	{ "javascript", " js mjs cjs " },
	{ "javascriptreact", " jsx " },
	{ "kotlin", " kt kts " },
	{ "latex", " tex " },
	{ "markdown", " md " },
	{ "objective-c", " m " },
	{ "objective-cpp", " mm " },
	{ "ocaml", " ml mli " },
	{ "perl", " pl pm " },
	{ "python", " py pyi " },
	{ "ruby", " rb " },
	{ "rust", " rs " },
	{ "shellscript", " sh bash " },
	{ "terraform", " tf " },
	{ "typescript", " ts mts cts " },
	{ "typescriptreact", " tsx " },
	{ "yaml", " yml " },
};

const char *lsp_language_of(const char *path)
{
	const char *dot = strrchr(path_name(path), '.');
	if (!dot)
		return "plaintext";
	AUTO(mem) char *word = xformat(" %s ", dot + 1);
	for (size_t i = 0; i < COUNT(languages); i++)
		if (strstr(languages[i].extensions, word))
			return languages[i].language;
	return dot + 1;
}

void lsp_add_text(struct buf *out, struct slice content)
{
	size_t start = out->size;
	content = slice_skip_bom(content);
	text_add_valid(out, content.data, content.size);
	/* To the protocol, a carriage return ends a line even by itself. */
	for (size_t i = start; i < out->size; i++)
		if (out->data[i] == '\r' && out->data[i + 1] != '\n')
			out->data[i] = ' ';
}

static int64_t coordinate(json_object *position, const char *key)
{
	int64_t n = json_int(position, key, 0);
	return n < 0 || n > INT32_MAX ? 0 : n;
}

struct lsp_position lsp_start_of(json_object *range)
{
	json_object *start = json_at(range, "start");
	return (struct lsp_position){ coordinate(start, "line"), coordinate(start, "character") };
}

struct slice lsp_line(const struct lines *text, int64_t line)
{
	return (size_t)line < text->count ? line_content(text->items[line]) : slice_of("");
}

/* The UTF-16 units of the character that a byte of valid UTF-8 starts; 0 if it starts none. */
static int units_of(unsigned char byte)
{
	return byte >= 0xF0 ? 2 : !text_continues(byte);
}

int64_t lsp_units_in(struct slice line, int64_t characters)
{
	int64_t units = 0;
	for (size_t i = 0; i < line.size && characters > 0; i++) {
		units += units_of(line.data[i]);
		characters -= units_of(line.data[i]) > 0;
	}
	return units;
}

int64_t lsp_characters_in(struct slice line, int64_t units)
{
	int64_t characters = 0;
	for (size_t i = 0; i < line.size && (units -= units_of(line.data[i])) >= 0; i++)
		characters += units_of(line.data[i]) > 0;
	return characters;
}

static bool in_word(struct slice line, size_t at)
{
	unsigned char c = at < line.size ? line.data[at] : 0;
	return isalnum(c) || c == '_' || c >= 0x80;
}

int64_t lsp_find_name(struct slice line, const char *name, int64_t near)
{
	struct slice sought = slice_of(name);
	int64_t best = -1, column = 0;
	for (size_t at = 0, counted = 0; (at = slice_find(line, at, sought)) != SIZE_MAX; at++) {
		column += lsp_characters_in(slice_part(line, counted, at), INT64_MAX);
		counted = at;
		if (!in_word(line, at - 1) && !in_word(line, at + sought.size) &&
		    (best < 0 || column - near < near - best))
			best = column;
	}
	return best;
}
