/* The part of `zuno trust` that shows held autorun files, and puts them in place. */
#include "daemon/sandbox/autorun_trust.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/digest.h"
#include "daemon/base/file_clock.h"
#include "daemon/config/config.h"
#include "daemon/config/trust.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/autorun_hold.h"
#include "daemon/sandbox/root_index.h"

#include <fts.h>
#include <inttypes.h>

enum { STAMPS_BYTES_MAX = 1 << 20 };

static void find_held(const struct invocation *i, struct strv *out)
{
	AUTO(strv) struct strv named = { 0 }, roots = { 0 };
	AUTO(config) struct config *c = NULL;
	struct err ignored;
	strv_add(&named, i->directory);
	if (config_refresh(i, NULL, &c, &ignored))
		config_paths(c, "sandbox.writableRoots", &named);
	STRV_EACH (root, &named)
		strv_push(&roots, file_real_path(root));
	AUTO(root_index) struct root_index index = root_index_read(&roots, false);
	autorun_list_held(&index.autorun, out);
}

/* The digest must change if a held file does, and every change shows in an inode or a change time.
 */
static void add_stamps(const struct strv *held, struct buf *out)
{
	FTS *walk = fts_open(held->items, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	for (FTSENT *entry; walk && out->size < STAMPS_BYTES_MAX && (entry = fts_read(walk));)
		if (entry->fts_info != FTS_NS)
			buf_printf(out, "%s %ju %" PRId64 "\n", entry->fts_path,
				   (uintmax_t)entry->fts_statp->st_ino,
				   file_time(entry->fts_statp->st_ctim));
	if (walk)
		fts_close(walk);
}

static void add_held(json_object *report, const struct strv *held)
{
	if (!held->count)
		return;
	AUTO(buf) struct buf shown = { 0 };
	buf_add_str(&shown, json_str(report, "digest"));
	add_stamps(held, &shown);
	json_set_str(report, "digest", digest_of(shown.data, shown.size).hex);
	json_set_bool(report, "trusted", false);
	STRV_EACH (path, held) {
		json_push(json_at(report, "files"), json_new_text(path, strlen(path)));
		json_push(json_at(report, "requests"),
			  json_strings("file", path, "key", "(all)", "value",
				       "take " AUTORUN_HELD " off its name", "why",
				       "another agent or an editor will start programs from it, "
				       "outside the sandbox; read it first"));
	}
}

bool autorun_trust_show(const struct invocation *i, json_object **out, struct err *e)
{
	AUTO(strv) struct strv held = { 0 };
	find_held(i, &held);
	if (!trust_show(i, out, e))
		return false;
	add_held(*out, &held);
	return true;
}

bool autorun_trust_grant(const struct invocation *i, const char *digest, json_object **out,
			 struct err *e)
{
	AUTO(strv) struct strv held = { 0 };
	AUTO(json) json_object *shown = NULL;
	AUTO(json) json_object *granted = NULL;
	find_held(i, &held);
	if (!held.count)
		return trust_grant(i, digest, out, e);
	if (!trust_show(i, &shown, e))
		return false;
	AUTO(mem) char *own_digest = xstrdup(json_str(shown, "digest"));
	add_held(shown, &held);
	/* trust_grant refuses any digest but its own. */
	bool as_shown = !digest || str_eq(digest, json_str(shown, "digest"));
	if (!trust_grant(i, as_shown ? own_digest : "", &granted, e))
		return false;
	/* The deepest first, since one may lie in another. */
	for (size_t n = held.count; n-- > 0;) {
		const char *path = held.items[n];
		if (!autorun_release(path, e))
			return false;
		json_push(json_at(granted, "files"),
			  json_new_text(path, strlen(path) - strlen(AUTORUN_HELD)));
	}
	json_set_bool(granted, "trusted", true);
	*out = TAKE(granted, NULL);
	return true;
}
