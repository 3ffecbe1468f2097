/* Filtering YAML. What is kept is written in block style with a value on each line, which Bundler's
 * own small parser reads too. */
#include "daemon/sandbox/settings/filter.h"

#include "common/json.h"
#include "common/mem.h"

#include <yaml.h>

enum { DEPTH_MAX = 32, NODES_MAX = 1 << 14 };

struct reader {
	struct filter *filter;
	yaml_document_t document;
	unsigned nodes; /* aliases can make them many more than the text has */
	bool bad;
};

/* Bundler keeps a host's credentials under the host's name, with `__` for each dot. */
static bool is_secret_key(const char *key)
{
	static const char *const families[] = { "MIRROR__", "BUILD__", "LOCAL__", "GEM__" };
	const char *setting = str_after(key, "BUNDLE_");
	for (size_t i = 0; setting && i < COUNT(families); i++)
		if (str_after(setting, families[i]))
			return false;
	return filter_is_secret_name(key) ||
	       (setting &&
		(strstr(setting, "__") || strchr(setting, ':') || str_eq(setting, "LOCALHOST")));
}

static bool copy_scalar(struct reader *r, yaml_node_t *node, bool secret, struct buf *out)
{
	AUTO(buf) struct buf shown = { 0 };
	/* An alias may lead to this node again, from a key that looks harmless. So one that is left
	 * out loses its tag, as a mark. */
	if (!node->tag ||
	    !filter_value(r->filter, secret, (const char *)node->data.scalar.value, &shown)) {
		free(TAKE(node->tag, NULL));
		return false;
	}
	AUTO(json) json_object *quoted = json_new_text(buf_str(&shown), shown.size);
	bool plain = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
		     !strchr(buf_str(&shown), '\n');
	buf_add_str(out, plain ? buf_str(&shown) : json_text(quoted, NULL));
	return true;
}

static bool copy_node(struct reader *r, int id, bool secret, unsigned depth, struct buf *out);

static void copy_item(struct reader *r, const char *start, int id, bool secret, unsigned depth,
		      struct buf *out)
{
	AUTO(buf) struct buf value = { 0 };
	if (copy_node(r, id, secret, depth + 1, &value))
		buf_printf(out, "\n%*s%s%s", (int)(2 * depth), "", start, buf_str(&value));
}

static void copy_pair(struct reader *r, const yaml_node_pair_t *pair, bool secret, unsigned depth,
		      struct buf *out)
{
	yaml_node_t *key = yaml_document_get_node(&r->document, pair->key);
	const yaml_node_t *value = yaml_document_get_node(&r->document, pair->value);
	AUTO(buf) struct buf start = { 0 };
	if ((r->bad |= key->type != YAML_SCALAR_NODE) || !copy_scalar(r, key, false, &start))
		return;
	buf_add_char(&start, ':');
	/* The key of a mapping may be a registry's or a scope's own name. */
	const char *name = (const char *)key->data.scalar.value;
	bool own_name = value->type == YAML_MAPPING_NODE && depth;
	copy_item(r, start.data, pair->value, secret || (!own_name && is_secret_key(name)), depth,
		  out);
}

static bool copy_node(struct reader *r, int id, bool secret, unsigned depth, struct buf *out)
{
	yaml_node_t *node = yaml_document_get_node(&r->document, id);
	if ((r->bad |= depth > DEPTH_MAX || ++r->nodes > NODES_MAX))
		return false;
	if (node->type == YAML_SCALAR_NODE) {
		buf_add_char(out, ' ');
		return copy_scalar(r, node, secret, out);
	}
	if (node->type == YAML_SEQUENCE_NODE)
		for (int *item = node->data.sequence.items.start;
		     item < node->data.sequence.items.top; item++)
			copy_item(r, "-", *item, secret, depth, out);
	else
		for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
		     pair < node->data.mapping.pairs.top; pair++)
			copy_pair(r, pair, secret, depth, out);
	if (!out->size)
		buf_add_str(out, node->type == YAML_SEQUENCE_NODE ? " []" : " {}");
	return *out->data == '\n' || !secret;
}

/* The parser drops comments, and sees only the first document. */
static void skip_unread(struct filter *f, const char *text, const yaml_document_t *first)
{
	for (const char *at = text; (at = strchr(at, '#')); at += strcspn(at, "\n"))
		filter_skip(f, at, strcspn(at, "\n"));
	f->withheld |= first->end_mark.index + strlen("\n...\n") < strlen(text);
}

bool filter_yaml(struct filter *f, const char *text)
{
	struct reader r = { .filter = f };
	yaml_parser_t parser;
	if (!yaml_parser_initialize(&parser))
		return false;
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	bool loaded = yaml_parser_load(&parser, &r.document);
	yaml_parser_delete(&parser);
	if (!loaded)
		return false;
	const yaml_node_t *root = yaml_document_get_root_node(&r.document);
	AUTO(buf) struct buf body = { 0 };
	skip_unread(f, text, &r.document);
	r.bad = root && root->type != YAML_MAPPING_NODE;
	if (root && copy_node(&r, 1, false, 0, &body))
		buf_printf(&f->out, "---%s\n", buf_str(&body));
	yaml_document_delete(&r.document);
	return !r.bad;
}
