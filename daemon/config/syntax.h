/* The two syntaxes of configuration. Both keep the order of keys, and refuse a repeated one. The
 * caller owns *out, which is an object. An error names the line. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

enum { SYNTAX_DEPTH_MAX = 32 };

/* The text of a file, less a byte order mark, with LF line ends. It must be UTF-8. */
bool syntax_text(const char *data, size_t size, struct buf *out, struct err *e);
/* JSON with comments and trailing commas. Text with no value in it is an empty object. */
bool jsonc_parse(const char *text, json_object **out, struct err *e);
/* Appends text, which is valid and as a file holds it, with section.key added after the members
 * that are there. value is JSON. It does not look whether the key is there already. */
bool jsonc_add(const char *text, const char *section, const char *key, const char *value,
	       struct buf *out, struct err *e);
/* An agent: the keys of the YAML frontmatter, and the body as `prompt`. */
bool markdown_parse(const char *text, json_object **out, struct err *e);
/* Fails if object has a member of this name already. */
bool syntax_check_key(json_object *object, const char *name, size_t line, struct err *e);
