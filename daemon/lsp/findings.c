/* A document's diagnostics, as a model is told them. */
#include "daemon/lsp/findings.h"

#include "common/mem.h"
#include "common/text.h"

#include <ctype.h>
#include <sys/param.h>

enum { NEW_SHOWN = 20, ALL_SHOWN = 100, RELATED_CHECKED = 16, LINE_COMPARED = 400 };
enum severity { SEVERITY_ERROR = 1, SEVERITY_WARNING, SEVERITY_NOTE, SEVERITY_HINT };

void drop_findings(struct findings *f)
{
	drop_source(&f->source);
	drop_json(&f->diagnostics);
}

static enum severity severity_of(json_object *diagnostic)
{
	int64_t n = json_int(diagnostic, "severity", SEVERITY_ERROR);
	return n >= SEVERITY_ERROR && n <= SEVERITY_HINT ? n : SEVERITY_ERROR;
}

/* Its words and those of its line, which stay the same when code moves or is indented anew. */
static uint64_t fingerprint(const struct findings *f, json_object *diagnostic)
{
	const char *message = json_str(diagnostic, "message");
	uint64_t hash = text_hash(severity_of(diagnostic), message, strlen(message));
	struct slice line =
		lsp_line(&f->source.lines, lsp_start_of(json_at(diagnostic, "range")).line);
	for (size_t i = 0; i < MIN(line.size, LINE_COMPARED); i++)
		if (!isspace((unsigned char)line.data[i]))
			hash = text_hash(hash, &line.data[i], 1);
	return hash;
}

/* Fingerprints, each of which excuses one diagnostic. */
struct known {
	uint64_t *items;
	size_t count;
};

static bool use_up(struct known *k, uint64_t print)
{
	for (size_t i = 0; i < k->count; i++)
		if (k->items[i] == print) {
			k->items[i] = k->items[--k->count];
			return true;
		}
	return false;
}

/* A message about an included file may quote it. */
static bool quotes_withheld(const struct authority *a, const struct source *s,
			    json_object *diagnostic)
{
	json_object *related = json_at(diagnostic, "relatedInformation");
	for (size_t i = 0; i < MIN(json_count(related), RELATED_CHECKED); i++)
		if (source_withholds(a, json_at(json_object_array_get_idx(related, i), "location"),
				     s->path))
			return true;
	return false;
}

static void add_line(const struct authority *a, const struct source *s, json_object *diagnostic,
		     struct buf *out)
{
	static const char *const names[] = { NULL, "error", "warning", "note", "hint" };
	source_add_name(out, a, s->path);
	source_add_position(out, s, lsp_start_of(json_at(diagnostic, "range")));
	buf_printf(out, ": %s: ", names[severity_of(diagnostic)]);
	source_add_excerpt(out, slice_of(quotes_withheld(a, s, diagnostic)
						 ? "[It concerns a file that may not be read]"
						 : json_str(diagnostic, "message")));
	buf_add_char(out, '\n');
}

void findings_describe(const struct authority *a, const struct findings *before,
		       const struct findings *now, struct buf *out)
{
	struct known known = { 0 };
	JSON_EACH (diagnostic, before ? before->diagnostics : NULL)
		*PUSH(known.items, known.count) = fingerprint(before, diagnostic);
	size_t count = 0, most = before ? NEW_SHOWN : ALL_SHOWN;
	enum severity mildest = before ? SEVERITY_WARNING : SEVERITY_HINT;
	for (enum severity severity = SEVERITY_ERROR; severity <= mildest; severity++)
		JSON_EACH (diagnostic, now->diagnostics)
			if (severity_of(diagnostic) == severity &&
			    !use_up(&known, fingerprint(now, diagnostic)) && count++ < most)
				add_line(a, &now->source, diagnostic, out);
	if (count > most)
		buf_printf(out, "[and %zu more]\n", count - most);
	free(known.items);
}
