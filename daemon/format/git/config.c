/* Reading Git's configuration format, and telling which settings are inert. */
#include "daemon/format/git/config.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/text.h"

#include <ctype.h>
#include <fnmatch.h>

/* Keys that are not listed count as able to run something. */
static const char *const inert_keys[] = {
	"advice.*",
	"branch.*",
	"checkout.*",
	"color.*",
	"commit.cleanup",
	"commit.gpgsign",
	"commit.verbose",
	"core.abbrev",
	"core.autocrlf",
	"core.bare",
	"core.eol",
	"core.filemode",
	"core.ignorecase",
	"core.logallrefupdates",
	"core.precomposeunicode",
	"core.quotepath",
	"core.repositoryformatversion",
	"core.safecrlf",
	"core.sparsecheckout*",
	"core.symlinks",
	"core.untrackedcache",
	"core.whitespace",
	"diff.algorithm",
	"diff.renames",
	"extensions.objectformat",
	"extensions.partialclone",
	"extensions.refstorage",
	"extensions.relativeworktrees",
	"extensions.worktreeconfig",
	"fetch.prune*",
	"gc.auto*",
	"index.*",
	"init.defaultbranch",
	"lfs.repositoryformatversion",
	"log.date",
	"log.decorate",
	"maintenance.auto*",
	"merge.conflictstyle",
	"merge.ff",
	"pull.ff",
	"pull.rebase",
	"push.autosetupremote",
	"push.default",
	"push.followtags",
	"rebase.autosquash",
	"rebase.autostash",
	"remote.*.fetch",
	"remote.*.mirror",
	"remote.*.partialclonefilter",
	"remote.*.promisor",
	"remote.*.prune",
	"remote.*.push",
	"remote.*.pushurl",
	"remote.*.tagopt",
	"remote.*.url",
	"remote.pushdefault",
	"rerere.*",
	"status.*",
	"submodule.*.active",
	"submodule.*.branch",
	"submodule.*.update",
	"submodule.*.url",
	"submodule.active",
	"tag.gpgsign",
	"user.email",
	"user.name",
	NULL,
};

struct reader {
	const char *text;
	size_t at, size;
	bool ended;
};

/* As in Git, CRLF reads as LF, and so does the end. */
static int next(struct reader *r)
{
	if ((r->ended = r->at == r->size))
		return '\n';
	if (r->text[r->at] == '\r' && r->at + 1 < r->size && r->text[r->at + 1] == '\n')
		r->at++;
	return (unsigned char)r->text[r->at++];
}

static bool is_blank(int c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static bool is_name(int c)
{
	return isalnum(c) || c == '-';
}

static bool read_subsection(struct reader *r, int c, struct buf *section)
{
	while (is_blank(c))
		c = next(r);
	if (c != '"')
		return false;
	buf_add_char(section, '.');
	while ((c = next(r)) != '"') {
		if ((c == '\\' ? c = next(r) : c) == '\n')
			return false;
		buf_add_char(section, c);
	}
	return next(r) == ']';
}

static bool read_section(struct reader *r, struct buf *section)
{
	buf_cut(section, 0);
	int c;
	while (is_name(c = next(r)) || c == '.')
		buf_add_char(section, tolower(c));
	return c == ']' ? section->size > 0 : is_blank(c) && read_subsection(r, c, section);
}

static bool read_escape(struct reader *r, struct buf *value)
{
	static const char spelled[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
	int c = next(r);
	const char *known = strchr(spelled, c);
	if (known)
		buf_add_char(value, meant[known - spelled]);
	return known || c == '\n';
}

static bool read_value(struct reader *r, struct buf *value)
{
	bool quoted = false, comment = false;
	size_t kept = 0;
	for (int c; (c = next(r)) != '\n';) {
		comment = comment || (!quoted && (c == '#' || c == ';'));
		if (comment)
			continue;
		if (is_blank(c) && !quoted) {
			if (value->size)
				buf_add_char(value, c);
			continue;
		}
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			buf_add_char(value, c);
		else if (!read_escape(r, value))
			return false;
		kept = value->size;
	}
	buf_cut(value, kept);
	return !quoted;
}

/* The name's first letter has been read. */
static bool read_setting(struct reader *r, int c, const char *section, struct git_config *out)
{
	size_t start = r->at - 1;
	AUTO(buf) struct buf key = { 0 };
	AUTO(buf) struct buf value = { 0 };
	buf_add_str(&key, section);
	buf_add_char(&key, '.');
	for (; is_name(c); c = next(r))
		buf_add_char(&key, tolower(c));
	while (c == ' ' || c == '\t')
		c = next(r);
	if (c != '\n' && (c != '=' || !read_value(r, &value)))
		return false;
	*PUSH(out->settings, out->count) = (struct git_setting){
		.key = buf_take(&key),
		.value = c == '=' ? buf_take(&value) : NULL,
		.start = start,
		.end = r->at - !r->ended,
	};
	return true;
}

bool git_config_parse(const char *text, size_t size, struct git_config *out)
{
	/* Every key repeats its section. */
	enum { SECTION_MAX = 4096, REPEATED_MAX = 4 * GIT_CONFIG_MAX };
	struct reader r = { .text = text, .size = size, .at = text_bom_size(text, size) };
	/* Git would cut a key short at a NUL, and so read another key than the one written. */
	if (memchr(text, 0, size))
		return false;

	AUTO(buf) struct buf section = { 0 };
	size_t repeated = 0;
	for (int c; c = next(&r), !r.ended;) {
		if (c == '#' || c == ';') {
			while (next(&r) != '\n') {
			}
		} else if (c == '[') {
			if (!read_section(&r, &section) || section.size > SECTION_MAX)
				return false;
		} else if (c != '\n' && !is_blank(c)) {
			repeated += section.size;
			if (!isalpha(c) || repeated > REPEATED_MAX ||
			    !read_setting(&r, c, buf_str(&section), out))
				return false;
		}
	}
	return true;
}

size_t git_config_read(const char *path, struct git_config *out)
{
	AUTO(buf) struct buf text = { 0 };
	struct err e;
	if (file_read(path, GIT_CONFIG_MAX, &text, &e))
		git_config_parse(buf_str(&text), text.size, out);
	return text.size;
}

void drop_git_config(struct git_config *c)
{
	for (size_t i = 0; i < c->count; i++) {
		free(c->settings[i].key);
		free(c->settings[i].value);
	}
	free(c->settings);
	*c = (struct git_config){ 0 };
}

/* `!command`, `helper::address` and `-option` make a program or an argument of a value. */
static bool names_program(const char *value)
{
	size_t scheme = strcspn(value, ":/[ ");
	return *value == '!' || *value == '-' || str_after(value + scheme, "::");
}

bool git_setting_is_inert(const struct git_setting *s)
{
	/* Git looks up no key that lacks a section. */
	if (*s->key == '.')
		return true;
	if (s->value && names_program(s->value) && !str_ends(s->key, ".description"))
		return false;
	for (const char *const *key = inert_keys; *key; key++)
		if (**key == *s->key && fnmatch(*key, s->key, 0) == 0)
			return true;
	return false;
}

static void add_quoted(struct buf *out, const char *text, size_t size)
{
	buf_add_char(out, '"');
	for (size_t i = 0; i < size; i++) {
		if (strchr("\"\\\n", text[i]))
			buf_add_char(out, '\\');
		buf_add_char(out, text[i] == '\n' ? 'n' : text[i]);
	}
	buf_add_char(out, '"');
}

void git_setting_write(const struct git_setting *s, struct buf *out)
{
	const char *first = strchr(s->key, '.'), *last = strrchr(s->key, '.');
	buf_printf(out, "[%.*s", (int)(first - s->key), s->key);
	if (first < last) {
		buf_add_char(out, ' ');
		add_quoted(out, first + 1, last - first - 1);
	}
	buf_printf(out, "]\n\t%s", last + 1);
	if (s->value) {
		buf_add_str(out, " = ");
		add_quoted(out, s->value, strlen(s->value));
	}
	buf_add_char(out, '\n');
}
