/* The reference page and the JSON Schema, made from the key table. With ZUNO_UPDATE_DOCS set, the
 * committed copies are rewritten instead of compared. */
#include "tests/unit/unit.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/config/keys.h"

static const char introduction[] =
	"# Configuration reference\n\n"
	"<!-- Generated from daemon/config/key_table.c. -->\n\n"
	"Every key. `*` stands for a name that you choose. [Configuration](configuration.md) covers\n"
	"the files, how they merge, and the last column, which says when a project's own files may\n"
	"set the key. [zuno.schema.json](zuno.schema.json) has the same for editors.\n";

static const char *project_words(const struct key *k)
{
	static const char *const words[][2] = {
		[PROJECT_NEVER] = { "never", "only to tighten" },
		[PROJECT_HOST_COMMAND] = { "host command", "to tighten; else host command" },
		[PROJECT_AFTER_TRUST] = { "after trust", "to tighten; else after trust" },
		[PROJECT_ALWAYS] = { "always", "always" },
	};
	return k->adds_up ? "always; layers add up" : words[k->project][k->order != ORDER_NONE];
}

static void add_row(struct buf *page, const struct key *k)
{
	AUTO(mem) char *expects = key_expects(k);
	AUTO(mem) char *fallback = k->fallback ? xformat("`%s`", k->fallback) : xstrdup("");
	buf_printf(page, "| `%s` | %s | %s | %s | %s |\n", k->name, expects, fallback, k->help,
		   project_words(k));
}

static void add_table_head(struct buf *page)
{
	buf_add_str(page, "| Key | Value | Default | Meaning | From a project |\n"
			  "|---|---|---|---|---|\n");
}

static void add_rows_below(struct buf *page, const struct key *parent)
{
	for (const struct key *k = keys; k->name; k++) {
		if (!key_below(k, parent))
			continue;
		if (k->forms != KEY_OBJECT)
			add_row(page, k);
		if (parent != &key_root)
			add_rows_below(page, k);
	}
}

static void write_reference(struct buf *page)
{
	buf_printf(page, "%s\n## General\n\n", introduction);
	add_table_head(page);
	add_rows_below(page, &key_root);
	for (const struct key *k = keys; k->name; k++) {
		if (!key_below(k, &key_root) || k->forms != KEY_OBJECT)
			continue;
		buf_printf(page, "\n## `%s`\n\n%s\n\n", k->name, k->help);
		add_table_head(page);
		add_rows_below(page, k);
	}
}

static json_object *schema_of(const struct key *k);

static json_object *add_form(json_object *forms, const char *type)
{
	return json_push(forms, json_strings("type", type));
}

static void add_members(json_object *form, const struct key *parent)
{
	json_object *named = json_set(form, "properties", json_object_new_object());
	json_set_bool(form, "additionalProperties", false);
	for (const struct key *k = keys; k->name; k++) {
		const char *name = key_below(k, parent);
		if (str_eq(name, "*"))
			json_set(form, "additionalProperties", schema_of(k));
		else if (name)
			json_set(named, name, schema_of(k));
	}
}

static void add_string_forms(json_object *forms, const struct key *k)
{
	json_object *form = add_form(forms, "string");
	if (!k->choices)
		return;
	json_object *choices = json_set(form, "enum", json_object_new_array());
	for (size_t i = 0; k->choices[i]; i++)
		json_push(choices, json_object_new_string(k->choices[i]));
	json_set_str(add_form(forms, "string"), "pattern", "\\{(env|file):.*\\}");
}

static json_object *schema_of(const struct key *k)
{
	AUTO(json) json_object *forms = json_object_new_array();
	if (k->forms & KEY_STRING)
		add_string_forms(forms, k);
	if (k->forms & (KEY_INTEGER | KEY_NUMBER))
		json_set_int(add_form(forms, k->forms & KEY_NUMBER ? "number" : "integer"),
			     "minimum", k->least);
	if (k->forms & KEY_BOOLEAN)
		add_form(forms, "boolean");
	if (k->forms & KEY_FALSE)
		json_set_bool(add_form(forms, "boolean"), "const", false);
	if (k->forms & KEY_NULL)
		add_form(forms, "null");
	if (k->forms & KEY_LIST)
		json_set(add_form(forms, "array"), "items", json_strings("type", "string"));
	if (k->forms & KEY_JSON)
		add_form(forms, "object");
	if (k->forms & KEY_OBJECT)
		add_members(add_form(forms, "object"), k);
	json_object *schema = json_strings(
		"$schema", k == &key_root ? "http://json-schema.org/draft-07/schema#" : NULL,
		"description", k->help);
	if (k->fallback)
		json_set(schema, "default", json_object_get(key_default(k->name)));
	if (json_count(forms) > 1)
		json_set(schema, "anyOf", json_object_get(forms));
	else
		JSON_MEMBERS (name, value, json_object_array_get_idx(forms, 0))
			json_set(schema, name, json_object_get(value));
	return schema;
}

static void expect_current(const char *path, const struct buf *text)
{
	AUTO(buf) struct buf committed = { 0 };
	struct err e;
	if (getenv("ZUNO_UPDATE_DOCS"))
		ck_assert(file_replace(path, text->data, text->size, 0644, &e));
	ck_assert_msg(file_read(path, 1 << 20, &committed, &e), "%s", e.msg);
	ck_assert_msg(str_eq(buf_str(&committed), text->data),
		      "%s is stale; run this suite in tests/ with ZUNO_UPDATE_DOCS=1", path);
}

TEST(the_reference_page_is_current)
{
	AUTO(buf) struct buf page = { 0 };
	write_reference(&page);
	expect_current("../docs/config-reference.md", &page);
}

TEST(the_schema_is_current)
{
	AUTO(json) json_object *schema = schema_of(&key_root);
	AUTO(buf) struct buf text = { 0 };
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	buf_printf(&text, "%s\n", json_object_to_json_string_ext(schema, style));
	expect_current("../docs/zuno.schema.json", &text);
}

TEST(every_row_is_reached_from_the_root)
{
	for (const struct key *k = keys; k->name; k++) {
		AUTO(mem) char *name = xstrdup(k->name);
		const struct key *at = &key_root;
		for (char *rest = name; rest && at;)
			at = at->forms & KEY_OBJECT ? key_child(at, strsep(&rest, ".")) : NULL;
		ck_assert_msg(at == k, "%s is repeated, or lacks a parent before it", k->name);
		ck_assert_msg(!k->fallback || key_default(k->name), "%s: bad default", k->name);
	}
}
