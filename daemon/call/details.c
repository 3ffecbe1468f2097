/* What a call's result tells programs, and how the API spells it. */
#include "daemon/call/details.h"

#include <assert.h>

const char *call_status_name(enum call_status status)
{
	static const char *const names[] = { "completed", "denied", "failed", "uncertain" };
	return names[status];
}

enum call_status details_take_end(struct call_details *d, struct command_end *end)
{
	assert(!d->has_exit && !d->error && !d->notes.count);
	d->has_exit = true;
	d->exit = end->exit;
	d->error = TAKE(end->error, NULL);
	d->notes = TAKE(end->notes, (struct strv){ 0 });
	return end->lost ? CALL_UNCERTAIN : end->failed ? CALL_FAILED : CALL_COMPLETED;
}

static void mask_text(const struct secrets *s, char **text)
{
	struct buf masked = { 0 };
	if (!*text || !**text)
		return;
	mask_range(s, slice_of(*text), 0, strlen(*text), &masked);
	free(TAKE(*text, buf_take(&masked)));
}

static void mask_list(const struct secrets *s, struct strv *list)
{
	for (size_t i = 0; i < list->count; i++)
		mask_text(s, &list->items[i]);
}

/* The result may go to an MCP client, so a new member that holds text needs a line here. */
void details_mask(struct call_details *d, const struct secrets *s)
{
	mask_text(s, &d->error);
	mask_text(s, &d->warning);
	mask_list(s, &d->notes);
	mask_text(s, &d->url);
	mask_buf(s, &d->diff);
	mask_list(s, &d->files);
	mask_json(s, d->questions);
	mask_json(s, d->todos);
}

static void add_text(json_object *object, const char *key, const char *text)
{
	if (text && *text)
		json_set_str(object, key, text);
}

static void add_page(json_object *object, const struct output_page *page)
{
	json_set_int(object, "cursor", page->cursor);
	json_set_bool(object, "more", page->more);
	json_set_bool(object, "running", page->running);
	if (page->has_exit)
		json_set_int(object, "commandExit", page->exit);
}

json_object *details_add_json(const struct call_details *d, json_object *object)
{
	add_text(object, "code", d->code ? err_code(d->code) : NULL);
	add_text(object, "error", d->error);
	add_text(object, "warning", d->warning);
	if (d->has_exit)
		json_set_int(object, "exit", d->exit);
	if (d->notes.count)
		json_set(object, "notes", json_from_strv(&d->notes));
	add_text(object, "taskID", d->task.text);
	add_text(object, "jobID", d->job.text);
	add_text(object, "url", d->url);
	if (d->has_diff) {
		json_set(object, "diff", json_new_text(buf_str(&d->diff), d->diff.size));
		json_set(object, "files", json_from_strv(&d->files));
	}
	if (d->page.present)
		add_page(object, &d->page);
	if (d->questions)
		json_set(object, "questions", json_object_get(d->questions));
	if (d->todos)
		json_set(object, "todos", json_object_get(d->todos));
	return object;
}

void drop_details(struct call_details *d)
{
	free(d->error);
	free(d->warning);
	drop_strv(&d->notes);
	free(d->url);
	drop_buf(&d->diff);
	drop_strv(&d->files);
	drop_json(&d->questions);
	drop_json(&d->todos);
}
