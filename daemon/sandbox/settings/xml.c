/* Filtering XML. Namespaces are left out: Maven and NuGet go by an element's own name. */
#include "daemon/sandbox/settings/filter.h"

#include "daemon/base/library.h"

#include <libxml/parser.h>
#include <pthread.h>

#define FUNCTIONS(X) X(xmlInitParser) X(xmlReadMemory) X(xmlFreeDoc)

static struct {
	FUNCTIONS(LIBRARY_MEMBER)
} xml;
static bool loaded;

static bool is_text(const xmlNode *node)
{
	return node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE;
}

/* All the text that stands directly in an element or attribute, which comments may divide. */
static void read_text(const xmlNode *first, struct buf *out)
{
	for (const xmlNode *node = first; node; node = node->next)
		if (is_text(node) && node->content)
			buf_add_str(out, (const char *)node->content);
	buf_consume(out, strspn(buf_str(out), " \t\n"));
	while (out->size && strchr(" \t\n", out->data[out->size - 1]))
		buf_cut(out, out->size - 1);
}

static bool copy_text(struct filter *f, const xmlNode *first, bool secret, struct buf *out)
{
	AUTO(buf) struct buf text = { 0 }, shown = { 0 };
	read_text(first, &text);
	if (text.size && !filter_value(f, secret, text.data, &shown))
		return false;
	for (const char *at = buf_str(&shown); *at; at++) {
		const char *entity = *at == '&'	  ? "amp"
				     : *at == '<' ? "lt"
				     : *at == '>' ? "gt"
				     : *at == '"' ? "quot"
						  : NULL;
		if (entity)
			buf_printf(out, "&%s;", entity);
		else
			buf_add_char(out, *at);
	}
	return true;
}

/* NuGet names a setting in an attribute, <add key="Password" value="...">, but for a source, whose
 * key is its own name. */
static bool has_secret_key(const xmlNode *element)
{
	AUTO(buf) struct buf key = { 0 };
	for (const xmlAttr *a = element->properties; a; a = a->next)
		if (str_eq((const char *)a->name, "key"))
			read_text(a->children, &key);
	return element->parent->type == XML_ELEMENT_NODE &&
	       !str_ends((const char *)element->parent->name, "ackageSources") &&
	       filter_is_secret_name(buf_str(&key));
}

/* The parser bounds the depth. Within a secret element, only a reference to a variable is kept,
 * with the names that it needs. */
static bool copy_element(struct filter *f, const xmlNode *element, bool secret, int depth,
			 struct buf *out)
{
	const char *name = (const char *)element->name;
	bool label = str_eq(name, "name");
	secret |= filter_is_secret_name(name) || has_secret_key(element);
	buf_printf(out, "%*s<%s", 2 * depth, "", name);
	for (const xmlAttr *a = element->properties; a; a = a->next) {
		const char *key = (const char *)a->name;
		if (a->ns)
			continue;
		buf_printf(out, " %s=\"", key);
		if (!copy_text(f, a->children,
			       !str_eq(key, "key") && (secret || filter_is_secret_name(key)), out))
			return false;
		buf_add_char(out, '"');
	}
	buf_add_char(out, '>');
	if (!copy_text(f, element->children, secret && !label, out))
		return false;
	bool nested = false, whole = true;
	for (const xmlNode *node = element->children; node; node = node->next) {
		AUTO(buf) struct buf child = { 0 };
		if (node->type != XML_ELEMENT_NODE) {
			if (!is_text(node) && node->content)
				filter_skip(f, (const char *)node->content,
					    strlen((const char *)node->content));
		} else if (copy_element(f, node, secret, depth + 1, &child)) {
			buf_printf(out, "%s%s", TAKE(nested, true) ? "" : "\n", child.data);
		} else {
			whole = false;
		}
	}
	buf_printf(out, "%*s</%s>\n", nested ? 2 * depth : 0, "", name);
	return whole || !secret;
}

static void load_library(void)
{
	static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
	struct err ignored;
	if ((loaded = library_load(LIBRARY_XML, names, &xml, &ignored)))
		xml.xmlInitParser();
}

bool filter_xml(struct filter *f, const char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_library);
	if (!loaded)
		return false;
	xmlDoc *document = xml.xmlReadMemory(text, (int)strlen(text), NULL, "UTF-8",
					     XML_PARSE_NONET | XML_PARSE_NOERROR |
						     XML_PARSE_NOWARNING | XML_PARSE_IGNORE_ENC);
	bool parsed = document && !document->intSubset;
	for (const xmlNode *node = parsed ? document->children : NULL; node; node = node->next)
		if (node->type == XML_ELEMENT_NODE)
			parsed = copy_element(f, node, false, 0, &f->out);
		else if (node->content)
			filter_skip(f, (const char *)node->content,
				    strlen((const char *)node->content));
	xml.xmlFreeDoc(document);
	return parsed;
}
