/* The line editor, on libedit. */
#include "client/terminal/editor.h"

#include "client/terminal/keys.h"
#include "client/terminal/layout.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistr.h>

enum { HISTORY_MAX = 1000, REMEMBERED_MAX = 16 << 10 };

#define SEARCH_LABEL L"\nbck" /* what libedit puts after the text while it searches */

struct editor {
	EditLine *line;
	History *history;
	char *history_path;
	FILE *unseen;
	int pty; /* libedit edits only on a terminal, and sets its modes: it gets one of its own */
	editor_work_fn *work;
	void *data;
	wchar_t fed[4];
	bool searching, ended;
};

static const char *const bindings[][2] = {
	{ "^R", "em-inc-search-prev" },
	{ "^W", "ed-delete-prev-word" },
	{ "^D", "ed-delete-next-char" },
	{ "^U", "vi-kill-line-prev" },
};

/* The keys that libedit handles, and how it spells them. */
static const struct {
	uint32_t key;
	const wchar_t *spelling;
} spellings[] = {
	{ KEY_LEFT, L"\002" },	       { CONTROL('B'), L"\002" }, { KEY_RIGHT, L"\006" },
	{ CONTROL('F'), L"\006" },     { KEY_UP, L"\020" },	  { CONTROL('P'), L"\020" },
	{ KEY_DOWN, L"\016" },	       { CONTROL('N'), L"\016" }, { KEY_BACKSPACE, L"\010" },
	{ KEY_DELETE, L"\004" },       { CONTROL('D'), L"\004" }, { KEY_WORD_LEFT, L"\033b" },
	{ KEY_WORD_RIGHT, L"\033f" },  { CONTROL('K'), L"\013" }, { CONTROL('U'), L"\025" },
	{ KEY_WORD_DELETE, L"\033d" }, { CONTROL('W'), L"\027" }, { CONTROL('Y'), L"\031" },
	{ CONTROL('T'), L"\024" },     { CONTROL('R'), L"\022" },
};

static int editor_on_read(EditLine *line, wchar_t *out)
{
	struct editor *ed;
	el_get(line, EL_CLIENTDATA, &ed);
	while (!*ed->fed && !ed->ended)
		ed->ended = !ed->work(ed->data);
	*out = *ed->fed;
	wmemmove(ed->fed, ed->fed + 1, COUNT(ed->fed) - 1);
	return !ed->ended;
}

struct editor *editor_new(const char *history_path, struct err *e)
{
	AUTO(editor) struct editor *ed = NEW(struct editor);
	setlocale(LC_CTYPE, "C.UTF-8");
	ed->pty = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (ed->pty < 0 || !(ed->unseen = fopen("/dev/null", "r+e")) ||
	    !(ed->history = history_init()) ||
	    !(ed->line = el_init_fd("zuno", ed->unseen, ed->unseen, ed->unseen, ed->pty, ed->pty,
				    ed->pty))) {
		err_set(e, ERR_IO, errno, "cannot set up line editing, which needs /dev/ptmx");
		return NULL;
	}
	HistEvent event;
	ed->history_path = xstrdup(history_path);
	history(ed->history, &event, H_SETSIZE, HISTORY_MAX);
	history(ed->history, &event, H_SETUNIQUE, 1);
	el_set(ed->line, EL_EDITOR, "emacs");
	el_set(ed->line, EL_HIST, history, ed->history);
	el_set(ed->line, EL_CLIENTDATA, ed);
	el_wset(ed->line, EL_GETCFN, editor_on_read);
	for (size_t i = 0; i < COUNT(bindings); i++)
		el_set(ed->line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
	return TAKE(ed, NULL);
}

void drop_editor(struct editor **ed)
{
	AUTO(mem) struct editor *gone = TAKE(*ed, NULL);
	if (!gone)
		return;
	if (gone->line)
		el_end(gone->line);
	if (gone->history)
		history_end(gone->history);
	if (gone->unseen)
		fclose(gone->unseen);
	drop_fd(&gone->pty);
	free(gone->history_path);
}

void editor_run(struct editor *ed, editor_work_fn *work, void *data)
{
	ed->work = work;
	ed->data = data;
	history(ed->history, &(HistEvent){ 0 }, H_LOAD, ed->history_path);
	while (!ed->ended)
		el_wgets(ed->line, &(int){ 0 });
}

static const wchar_t *line_start(const LineInfoW *text, const wchar_t *at)
{
	while (at > text->buffer && at[-1] != '\n')
		at--;
	return at;
}

static const wchar_t *line_end(const LineInfoW *text, const wchar_t *at)
{
	return wmemchr(at, '\n', text->lastchar - at) ?: text->lastchar;
}

/* libedit takes the whole text for one line. NULL if the key is no move among lines. */
static const wchar_t *destination(const LineInfoW *text, uint32_t key)
{
	const wchar_t *start = line_start(text, text->cursor), *end = line_end(text, text->cursor);
	if (key == KEY_HOME || key == CONTROL('A'))
		return start;
	if (key == KEY_END || key == CONTROL('E'))
		return end;
	const wchar_t *other = key == KEY_UP && start > text->buffer ? line_start(text, start - 1)
			       : key == KEY_DOWN && end < text->lastchar ? end + 1
									 : NULL;
	return other ? other + MIN(text->cursor - start, line_end(text, other) - other) : NULL;
}

/* Where the search's own words begin, or else the end of the text. */
static const wchar_t *text_end(const struct editor *ed)
{
	const LineInfoW *text = el_wline(ed->line);
	const wchar_t *last = line_start(text, text->lastchar);
	bool labelled = ed->searching && last > text->buffer &&
			wcsncmp(last - 1, SEARCH_LABEL, wcslen(SEARCH_LABEL)) == 0;
	return labelled ? last - 1 : text->lastchar;
}

bool editor_is_searching(const struct editor *ed)
{
	return text_end(ed) < el_wline(ed->line)->lastchar;
}

static void feed(struct editor *ed, const wchar_t *keys)
{
	wcsncpy(ed->fed, keys, COUNT(ed->fed) - 1);
}

void editor_key(struct editor *ed, uint32_t key)
{
	const LineInfoW *text = el_wline(ed->line);
	const wchar_t *target = destination(text, key);
	bool searching = editor_is_searching(ed);
	ed->searching =
		key == CONTROL('R') || (searching && (key_is_text(key) || key == KEY_BACKSPACE));
	if (searching && !ed->searching)
		feed(ed, L"\033");
	else if (key_is_text(key))
		feed(ed, (wchar_t[]){ (wchar_t)key, 0 });
	else if (key == KEY_NEWLINE)
		editor_replace(ed, 0, "\n");
	else if (target)
		el_cursor(ed->line, (int)(target - text->cursor));
	else if ((key != KEY_DELETE && key != CONTROL('D')) || text->cursor < text->lastchar)
		for (size_t i = 0; i < COUNT(spellings); i++)
			if (spellings[i].key == key)
				feed(ed, spellings[i].spelling);
}

void editor_replace(struct editor *ed, size_t count, const char *text)
{
	if (editor_is_searching(ed))
		return;
	AUTO(buf) struct buf valid = { 0 };
	text_add_valid(&valid, text, strlen(text));
	size_t size;
	AUTO(mem)
	uint32_t *wide = u8_to_u32((const uint8_t *)buf_str(&valid), valid.size + 1, NULL, &size);
	el_wdeletestr(ed->line, (int)count);
	el_winsertstr(ed->line, (const wchar_t *)wide);
}

static char *narrow(const wchar_t *from, const wchar_t *to)
{
	size_t size = 0;
	AUTO(mem) uint8_t *text = u32_to_u8((const uint32_t *)from, to - from, NULL, &size);
	return xstrndup(text ? (char *)text : "", size);
}

/* H_SAVE would empty the file first, which a kill or a full disk makes final. H_SAVE_FP wants a
 * stream with a descriptor. */
static void save_history(const struct editor *ed)
{
	AUTO(fd) int fd = memfd_create("history", MFD_CLOEXEC);
	FILE *memory = fd < 0 ? NULL : fdopen(fd, "w");
	if (!memory)
		return;
	AUTO(mem) char *path = file_real_path(ed->history_path);
	AUTO(buf) struct buf text = { 0 };
	struct err ignored;
	if (history(ed->history, &(HistEvent){ 0 }, H_SAVE_FP, memory) >= 0 &&
	    fseek(memory, 0, SEEK_SET) == 0 && file_read_fd(fd, SIZE_MAX / 2, &text, &ignored))
		file_replace(path, text.data, text.size, 0600, &ignored);
	fd = -1;
	fclose(memory);
}

/* The file is read again first, because other terminals add to it too. */
static void remember(struct editor *ed, const char *text, bool for_good)
{
	HistEvent event;
	struct err ignored;
	AUTO(mem) char *directory = path_parent(ed->history_path);
	bool saved = for_good && file_make_dirs(directory, 0700, &ignored);
	if (saved) {
		history(ed->history, &event, H_CLEAR);
		history(ed->history, &event, H_LOAD, ed->history_path);
	}
	history(ed->history, &event, H_ENTER, text);
	if (saved)
		save_history(ed);
}

char *editor_take(struct editor *ed, bool sent)
{
	const LineInfoW *line = el_wline(ed->line);
	char *text = narrow(line->buffer, line->lastchar);
	if (*text)
		remember(ed, text, sent && *text != ' ' && strlen(text) <= REMEMBERED_MAX);
	el_cursor(ed->line, (int)(line->lastchar - line->cursor));
	el_wdeletestr(ed->line, (int)(line->lastchar - line->buffer));
	feed(ed, L"\n"); /* libedit then starts afresh, at the newest end of the history */
	return text;
}

bool editor_is_empty(const struct editor *ed)
{
	return el_wline(ed->line)->buffer == el_wline(ed->line)->lastchar;
}

char *editor_before_cursor(const struct editor *ed)
{
	return narrow(el_wline(ed->line)->buffer, el_wline(ed->line)->cursor);
}

static void show(struct buf *out, const wchar_t *from, const wchar_t *to)
{
	AUTO(mem) char *text = narrow(from, to);
	add_lines(out, text);
}

void editor_show(const struct editor *ed, struct buf *out)
{
	const LineInfoW *text = el_wline(ed->line);
	const wchar_t *end = text_end(ed), *cursor = text->cursor;
	if (end < text->lastchar) {
		show(out, text->buffer, end);
		const wchar_t *verdict = end + wcslen(SEARCH_LABEL);
		buf_printf(out, "\n" DIM "%s: " PLAIN, *verdict == '?' ? "no match" : "search");
		show(out, MIN(verdict + 1, text->lastchar), cursor = text->lastchar);
	} else {
		show(out, text->buffer, cursor);
	}
	buf_add_str(out, CURSOR_MARK);
	show(out, cursor, text->lastchar);
	buf_add_char(out, '\n');
}
