/* What the two syntaxes of configuration share. */
#include "daemon/config/syntax.h"

#include "common/text.h"

#include <unistr.h>

bool syntax_text(const char *data, size_t size, struct buf *out, struct err *e)
{
	const char *end = data + size;
	const char *bad =
		memchr(data, 0, size) ?: (const char *)u8_check((const uint8_t *)data, size);
	size_t line = 1;
	for (const char *at = data + text_bom_size(data, size); at < end; at++) {
		if (at == bad)
			return fail(e, ERR_CONFIG, 0,
				    "line %zu: this is not UTF-8 text%s; save the file as UTF-8",
				    line, *bad ? "" : ", as it holds a NUL byte");
		if (*at == '\r' && at + 1 < end && at[1] == '\n')
			continue;
		bool ends_line = *at == '\r' || *at == '\n';
		buf_add_char(out, ends_line ? '\n' : *at);
		line += ends_line;
	}
	return true;
}

bool syntax_check_key(json_object *object, const char *name, size_t line, struct err *e)
{
	return !json_object_object_get_ex(object, name, NULL) ||
	       fail(e, ERR_CONFIG, 0,
		    "line %zu: duplicate key \"%s\"; order matters, so keep only one of the two",
		    line, name);
}
