/* Showing what a session's turns changed. */
#include "daemon/undo/review.h"

#include "common/id.h"
#include "common/mem.h"
#include "daemon/format/edit/diff.h"
#include "daemon/format/edit/diff_hunks.h"
#include "daemon/store/page.h"
#include "daemon/undo/queue.h"

#include <nettle/base16.h>
#include <sys/stat.h>

enum { DIFF_MAX = 1 << 20 };

struct review {
	struct ledger_task task;
	struct id session;
	bool latest_only;
	char *after;
	int64_t rows;
	json_object *result;
	review_cb *done;
	void *data;
};

static bool is_binary(const struct buf *bytes)
{
	return memchr(buf_str(bytes), 0, bytes->size);
}

/* Appends the diff, and says whether either side is binary. */
static bool add_diff(struct ledger *l, const struct change *c, struct buf *out)
{
	AUTO(buf) struct buf old = { 0 }, new = { 0 };
	bool existed = state_is_file(&c->old), exists = state_is_file(&c->new);
	if (existed && exists && c->old.mode != c->new.mode)
		buf_printf(out, "old mode %o\nnew mode %o\n", c->old.mode, c->new.mode);
	if (c->secret)
		buf_add_str(out, "Not shown, because a rule denies reading this file\n");
	else if (c->new.gap)
		buf_add_str(out, "Not shown, because what is there now was not captured\n");
	else if ((existed && !ledger_load(l, &c->old.digest, &old)) ||
		 (exists && !ledger_load(l, &c->new.digest, &new)))
		buf_add_str(out, "Not shown, because the checkpoint of this file is damaged\n");
	else
		diff_unified(out, existed ? c->path : NULL, slice_of_buf(&old),
			     exists ? c->path : NULL, slice_of_buf(&new), DIFF_MAX);
	return is_binary(&old) || is_binary(&new);
}

/* Returns the size of its diff. */
static size_t add_item(struct ledger *l, const struct change *c, json_object *items)
{
	AUTO(buf) struct buf diff = { 0 };
	json_object *item = json_push(items, json_object_new_object());
	json_set(item, "path", json_new_text(c->path, strlen(c->path)));
	json_set_str(item, "status",
		     !state_is_file(&c->old)  ? "added"
		     : state_is_file(&c->new) ? "modified"
					      : "deleted");
	json_set_bool(item, "binary", add_diff(l, c, &diff));
	json_set(item, "diff", json_new_text(buf_str(&diff), diff.size));
	json_set(item, "hunks", diff_hunks(json_str(item, "diff")));
	return diff.size;
}

/* In hexadecimal, as a path need not be text. */
static char *cursor_of(const char *path)
{
	char *cursor = xalloc(BASE16_ENCODE_LENGTH(strlen(path)) + 1);
	base16_encode_update(cursor, strlen(path), (const uint8_t *)path);
	return cursor;
}

/* NULL if it is no cursor. */
static char *path_of(const char *cursor)
{
	struct base16_decode_ctx decoder;
	size_t length = strlen(cursor), size;
	AUTO(mem) char *path = xalloc(BASE16_DECODE_LENGTH(length) + 1);
	base16_decode_init(&decoder);
	bool valid = base16_decode_update(&decoder, &size, (uint8_t *)path, length, cursor) &&
		     base16_decode_final(&decoder);
	return valid ? TAKE(path, NULL) : NULL;
}

static bool review_work(struct ledger_task *t, struct err *e)
{
	struct review *r = OWNER(t, struct review, task);
	struct ledger *l = t->workspace->ledger;
	if (!r->after)
		return fail(e, ERR_INVALID, 0, "`cursor` must be the `next` of an earlier page");
	ledger_begin(l);
	int64_t first = r->latest_only ? ledger_next_turn(l, r->session.text, false) : 0;
	AUTO(change_list)
	struct change_list changes =
		ledger_net_changes(l, r->session.text, first, r->after, r->rows + 1);
	size_t shown = 0;
	for (size_t size = 0;
	     shown < changes.count && shown < (size_t)r->rows && size < PAGE_BYTES;)
		size += add_item(l, &changes.items[shown++], json_at(r->result, "data"));
	if (shown < changes.count) {
		AUTO(mem) char *next = cursor_of(changes.items[shown - 1].path);
		json_set_str(r->result, "next", next);
	}
	return ledger_commit(l, e);
}

json_object *review_new_page(void)
{
	json_object *page = json_object_new_object();
	json_set(page, "data", json_object_new_array());
	json_set(page, "next", NULL);
	return page;
}

void review_deliver(json_object *take_page, const struct err *failure, review_cb *done, void *data)
{
	if (failure && failure->kind != ERR_NOT_FOUND)
		drop_json(&take_page);
	done(data, take_page, take_page ? NULL : failure);
}

static void review_on_done(struct ledger_task *t, const struct err *failure)
{
	AUTO(mem) struct review *r = OWNER(t, struct review, task);
	free(r->after);
	review_deliver(r->result, failure, r->done, r->data);
}

void review_start(const char *session, const char *directory, bool latest_only, const char *cursor,
		  int64_t rows, review_cb *done, void *data)
{
	AUTO(workspace) struct workspace *w = workspace_hold(directory);
	struct review *r = NEW(struct review);
	*r = (struct review){ .task = { .work = review_work, .done = review_on_done },
			      .session = id_from(session),
			      .latest_only = latest_only,
			      .after = path_of(cursor),
			      .rows = rows,
			      .result = review_new_page(),
			      .done = done,
			      .data = data };
	workspace_submit(w, &r->task);
}
