/* The line editor. libedit edits the text and keeps the history, unseen; the caller draws it, since
 * libedit cannot share the screen with rows that change around it. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

struct editor;

/* Does one piece of the caller's work, or waits for some. False ends editor_run. */
typedef bool editor_work_fn(void *data);

/* NULL on failure. */
struct editor *editor_new(const char *history_path, struct err *e);
void drop_editor(struct editor **ed);
/* libedit pulls its keys, so it drives the program: it calls `work` whenever it has none. All that
 * follows is for use within `work`, and editor_key and editor_take may be called once in each. */
void editor_run(struct editor *ed, editor_work_fn *work, void *data);

void editor_key(struct editor *ed, uint32_t key);
/* Within a search of the history every key belongs to editor_key. */
bool editor_is_searching(const struct editor *ed);
/* Replaces `count` characters before the cursor. */
void editor_replace(struct editor *ed, size_t count, const char *text);
/* Empties the editor, and adds its text to the history: for good if it is `sent`, and otherwise
 * until the next one is. The caller frees the text. */
char *editor_take(struct editor *ed, bool sent);

bool editor_is_empty(const struct editor *ed);
/* The caller frees the result. */
char *editor_before_cursor(const struct editor *ed);
/* Appends the text as styled text, with CURSOR_MARK. */
void editor_show(const struct editor *ed, struct buf *out);
