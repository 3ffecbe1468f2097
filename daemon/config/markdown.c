/* Reading an agent from Markdown with YAML frontmatter. */
#include "daemon/config/syntax.h"

#include "common/text.h"
#include "daemon/format/edit/lines.h"

#include <ctype.h>
#include <yaml.h>

struct reader {
	const char *text;
	yaml_parser_t parser;
	yaml_event_t event;
	struct err *e;
};

static bool read_node(struct reader *r, int depth, json_object **out);

static bool refuse(struct reader *r, const char *why)
{
	return fail(r->e, ERR_CONFIG, 0, "line %zu: %s", r->event.start_mark.line + 1, why);
}

static bool advance(struct reader *r)
{
	yaml_event_delete(&r->event);
	if (yaml_parser_parse(&r->parser, &r->event))
		return true;
	if (r->parser.error == YAML_READER_ERROR)
		return fail(r->e, ERR_CONFIG, 0, "line %zu: invalid YAML: %s",
			    line_number(slice_of(r->text), r->parser.problem_offset),
			    r->parser.problem);
	return fail(r->e, ERR_CONFIG, 0,
		    "line %zu: invalid YAML: %s; quote text that starts with `*` or holds `: `",
		    r->parser.problem_mark.line + 1, r->parser.problem);
}

/* No key of an agent takes a number, so all but the two truth values is text. */
static bool read_scalar(struct reader *r, json_object **out)
{
	const char *text = (const char *)r->event.data.scalar.value;
	bool plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	if (strlen(text) != r->event.data.scalar.length)
		return refuse(r, "text cannot hold a NUL");
	if (plain && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
		*out = json_object_new_boolean(tolower(*text) == 't');
	else
		*out = json_object_new_string(text);
	return true;
}

static bool read_mapping(struct reader *r, int depth, json_object *object)
{
	while (advance(r)) {
		if (r->event.type == YAML_MAPPING_END_EVENT)
			return true;
		if (r->event.type != YAML_SCALAR_EVENT)
			return refuse(r, "a key must be text");
		AUTO(json) json_object *key = NULL;
		AUTO(json) json_object *value = NULL;
		if (!read_scalar(r, &key) ||
		    !syntax_check_key(object, json_object_get_string(key),
				      r->event.start_mark.line + 1, r->e) ||
		    !advance(r) || !read_node(r, depth, &value))
			return false;
		json_set(object, json_object_get_string(key), TAKE(value, NULL));
	}
	return false;
}

static bool read_sequence(struct reader *r, int depth, json_object *array)
{
	while (advance(r)) {
		if (r->event.type == YAML_SEQUENCE_END_EVENT)
			return true;
		AUTO(json) json_object *item = NULL;
		if (!read_node(r, depth, &item))
			return false;
		json_push(array, TAKE(item, NULL));
	}
	return false;
}

/* The node that the current event starts. The caller drops *out, on failure too. */
static bool read_node(struct reader *r, int depth, json_object **out)
{
	if (depth > SYNTAX_DEPTH_MAX)
		return refuse(r, "nested too deeply");
	switch (r->event.type) {
	case YAML_SCALAR_EVENT:
		return read_scalar(r, out);
	case YAML_MAPPING_START_EVENT:
		return read_mapping(r, depth + 1, *out = json_object_new_object());
	case YAML_SEQUENCE_START_EVENT:
		return read_sequence(r, depth + 1, *out = json_object_new_array());
	default:
		return refuse(r, "aliases are not supported; quote text that starts with `*`");
	}
}

static bool read_keys(struct reader *r, json_object *agent)
{
	do {
		if (!advance(r))
			return false;
	} while (r->event.type == YAML_STREAM_START_EVENT ||
		 r->event.type == YAML_DOCUMENT_START_EVENT);
	if (r->event.type == YAML_SCALAR_EVENT && r->event.data.scalar.length == 0)
		return true;
	if (r->event.type != YAML_MAPPING_START_EVENT)
		return refuse(r, "the frontmatter must be lines of `key: value`");
	return read_mapping(r, 1, agent);
}

static bool read_frontmatter(const char *text, size_t size, json_object *agent, struct err *e)
{
	struct reader r = { .text = text, .e = e };
	if (!yaml_parser_initialize(&r.parser))
		abort();
	yaml_parser_set_input_string(&r.parser, (const unsigned char *)text, size);
	bool ok = read_keys(&r, agent);
	yaml_event_delete(&r.event);
	yaml_parser_delete(&r.parser);
	if (!ok && memmem(text, size, "\u00a0", 2))
		err_add_context(
			e, "the frontmatter holds a no-break space, which is no space to YAML");
	return ok;
}

static bool is_delimiter(const char *line)
{
	const char *rest = str_after(line, "---");
	return rest && strchr("\n", rest[strspn(rest, " \t")]);
}

/* YAML has no need of brackets around `tools: read, grep`, so people leave them out. */
static void split_tools(json_object *agent)
{
	const char *at = json_str(agent, "tools");
	if (!at)
		return;
	json_object *names = json_object_new_array();
	for (size_t size; at += strspn(at, ", "), (size = strcspn(at, ", ")); at += size)
		json_push(names, json_new_text(at, size));
	json_set(agent, "tools", names);
}

bool markdown_parse(const char *text, json_object **out, struct err *e)
{
	AUTO(json) json_object *agent = json_object_new_object();
	const char *body = text + strspn(text, " \t\n");
	if (is_delimiter(body)) {
		do
			body = text_next_line(body);
		while (*body && !is_delimiter(body));
		if (!*body)
			return fail(e, ERR_CONFIG, 0,
				    "line 1: the frontmatter is never closed; end it with `---`");
		if (!read_frontmatter(text, body - text, agent, e))
			return false;
		body = text_next_line(body);
		body += strspn(body, " \t\n");
	}
	size_t size = text_trimmed_size(body, strlen(body));
	if (size && json_at(agent, "prompt"))
		return fail(e, ERR_CONFIG, 0, "the body is the prompt; remove the `prompt` key");
	if (size)
		json_set(agent, "prompt", json_new_text(body, size));
	split_tools(agent);
	*out = TAKE(agent, NULL);
	return true;
}
