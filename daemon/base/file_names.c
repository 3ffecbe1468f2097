/* File names that text cannot hold as they are. */
#include "daemon/base/file_names.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <unistr.h>

#define REPLACEMENT "\xEF\xBF\xBD"

void file_name_show(struct buf *out, const char *name)
{
	for (const char *bad; (bad = (const char *)u8_check((const uint8_t *)name, strlen(name)));
	     name = bad + 1) {
		text_add_visible(out, name, bad - name, "");
		buf_printf(out, "\\x%02x", (unsigned char)*bad);
	}
	text_add_visible(out, name, strlen(name), "");
}

static bool is_plain(char c)
{
	return c > ' ' && c < 0x7F && c != '\\';
}

/* In octal, which no listing uses. */
void file_name_spell(struct buf *out, const char *name)
{
	for (; *name; name++)
		buf_printf(out, is_plain(*name) ? "%c" : "\\%03o", (unsigned char)*name);
}

bool file_name_is_doubtful(const char *shown)
{
	return (strchr(shown, '\\') || strstr(shown, REPLACEMENT) || str_ends(shown, "@")) &&
	       text_is_valid(shown, strlen(shown));
}

/* How many characters of `shown` spell this byte as an escape; 0 if they do not. */
static size_t escape_size(const char *shown, unsigned char byte)
{
	static const char bytes[] = "\a\b\t\n\v\f\r\\ ", letters[] = "abtnvfr\\ ";
	const char *named = strchr(bytes, byte);
	AUTO(mem) char *octal = xformat("\\%03o", byte), *hex = xformat("\\x%02x", byte);
	if (strncmp(shown, octal, 4) == 0 || strncasecmp(shown, hex, 4) == 0)
		return 4;
	return named && *shown == '\\' && shown[1] == letters[named - bytes] ? 2 : 0;
}

/* Nothing escapes a plain character, so such a spelling is not taken for one. */
static bool is_escaped(const char *name, const char *shown)
{
	for (; *name; name++) {
		size_t size = is_plain(*name) ? 0 : escape_size(shown, *name);
		if (!size && (*name == '\\' || *name != *shown))
			return false;
		shown += size ?: 1;
	}
	return !*shown;
}

static bool looks_like(const char *name, const char *shown)
{
	AUTO(buf) struct buf valid = { 0 }, visible = { 0 }, listed = { 0 };
	if (*shown != *name && is_plain(*name))
		return false;
	text_add_valid(&valid, name, strlen(name));
	text_add_visible(&visible, name, strlen(name), "");
	file_name_show(&listed, name);
	return str_eq(shown, valid.data) || str_eq(shown, visible.data) ||
	       str_eq(shown, listed.data) || is_escaped(name, shown);
}

static bool is_link(const char *directory, const char *name)
{
	AUTO(mem) char *path = path_join(directory, name);
	struct stat st;
	return lstat(path, &st) == 0 && S_ISLNK(st.st_mode);
}

void file_name_find(const char *directory, const char *shown, struct strv *out)
{
	AUTO(strv) struct strv names = { 0 };
	file_list(directory, &names);
	STRV_EACH (name, &names)
		if (looks_like(name, shown))
			strv_add(out, name);
	if (out->count || !str_ends(shown, "@"))
		return;
	/* A listing marks a link so. */
	AUTO(mem) char *unmarked = xstrndup(shown, strlen(shown) - 1);
	STRV_EACH (name, &names)
		if (looks_like(name, unmarked) && is_link(directory, name))
			strv_add(out, name);
}
