/* What each key does. */
#include "client/terminal/input.h"

#include "client/say.h"
#include "client/terminal/commands.h"
#include "client/terminal/completion.h"
#include "client/terminal/screen.h"
#include "client/terminal/tty.h"

#include <unistr.h>

static void interrupt(struct app *app)
{
	if (app->session && (app_is_busy(app) || app->menu.guarded || !app->preflight))
		app_call(app, (struct app_call){ "/interrupt", json_object_new_object(),
						 .aside = true });
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\n")];
}

static void submit(struct app *app, const char *delivery)
{
	AUTO(mem) char *text = editor_take(app->editor, true);
	if (is_blank(text + (*text == '!')))
		return;
	/* Whoever starts something, or answers, has finished typing. */
	if (!app_is_busy(app) || app->menu.writing)
		app->typed_ms = 0;
	if (app->menu.writing)
		return app->menu.on_pick(app, &app->menu.choices[app->menu.at], text);
	if (!app->menu.guarded)
		drop_menu(&app->menu);
	app_enter(app, text, app_is_busy(app) ? delivery : "queue");
}

static void on_enter(struct app *app)
{
	AUTO(mem) char *before = editor_before_cursor(app->editor);
	if (str_ends(before, "\\"))
		editor_replace(app->editor, 1, "\n");
	else
		submit(app, "steer");
}

static void suggest(struct app *app, const struct strv *words)
{
	STRV_EACH (word, words) {
		const struct command *c = commands;
		while (c->name && !str_eq(c->name, word))
			c++;
		struct buf row = { 0 };
		buf_add_str(&row, CYAN "  ");
		add_visible(&row, "%-14s", word);
		buf_printf(&row, DIM "%s", c->help ?: "");
		strv_push(&app->suggestions, buf_take(&row));
	}
}

static void on_tab(struct app *app)
{
	AUTO(mem) char *before = editor_before_cursor(app->editor);
	const char *word = completion_word(before);
	if (!word) {
		if (app_is_busy(app) && !app->menu.writing)
			submit(app, "queue");
		return;
	}
	AUTO(strv) struct strv words = { 0 };
	completion_find(word, app->url ? NULL : json_str(app->invocation, "directory"), &words);
	AUTO(mem) char *shared = completion_shared(&words);
	if (words.count == 1 || (words.count && str_after(shared, word)))
		editor_replace(app->editor, u8_mbsnlen((const uint8_t *)word, strlen(word)),
			       shared);
	if (words.count == 1 && !str_ends(shared, "/"))
		editor_replace(app->editor, 0, " ");
	if (words.count > 1)
		suggest(app, &words);
}

void input_suggest_commands(struct app *app)
{
	AUTO(mem) char *before = editor_before_cursor(app->editor);
	AUTO(strv) struct strv words = { 0 };
	if (!app->suggestions.count && *before == '/' && completion_word(before) == before) {
		completion_find(before, NULL, &words);
		suggest(app, &words);
	}
}

static void on_escape(struct app *app)
{
	if (app->menu.writing)
		app->menu.writing = false;
	else if (app->menu.count && !app->menu.guarded)
		drop_menu(&app->menu);
	else
		interrupt(app);
}

static void on_cancel(struct app *app)
{
	uint64_t now = uv_now(uv_default_loop());
	if (!editor_is_empty(app->editor)) {
		free(editor_take(app->editor, false));
		return;
	}
	app->leaving = app->cancelled_ms && now < app->cancelled_ms + LEAVE_WINDOW_MS;
	app->cancelled_ms = now;
	on_escape(app);
}

void input_suspend(struct app *app)
{
	screen_draw("");
	tty_suspend();
	screen_measure();
	app->menu.shown_ms = 0;
}

static void edit(struct app *app, uint32_t key)
{
	app->typed_ms = uv_now(uv_default_loop());
	app->cancelled_ms = 0;
	if (key == KEY_ENTER)
		on_enter(app);
	else if (key == KEY_TAB)
		on_tab(app);
	else if (key == KEY_PASTE)
		editor_replace(app->editor, 0, buf_str(&app->keys.pasted));
	else if (key == CONTROL('D') && editor_is_empty(app->editor))
		app_enter(app, "/exit", NULL);
	else
		editor_key(app->editor, key);
}

static bool obey(struct app *app, enum menu_result result)
{
	if (result == MENU_PICKED)
		app->menu.on_pick(app, &app->menu.choices[app->menu.at], NULL);
	return result == MENU_PICKED;
}

void input_key(struct app *app, uint32_t key)
{
	drop_strv(&app->suggestions);
	if (key == KEY_NEWLINE && tty_is_dumb())
		key = KEY_ENTER; /* as editors that play the terminal send it */
	if (key == KEY_UNKNOWN)
		return;
	if (key == CONTROL('Z'))
		return input_suspend(app);
	if (key == CONTROL('L'))
		return screen_clear();
	if (editor_is_searching(app->editor))
		return editor_key(app->editor, key);
	enum menu_result result = menu_key(&app->menu, key, app_typing(app));
	if (result != MENU_PASSED)
		return (void)obey(app, result);
	AUTO(mem) char *held = buf_take(&app->menu.held);
	editor_replace(app->editor, 0, held);
	if (key == KEY_PAGE_UP || key == KEY_PAGE_DOWN)
		return;
	if (key == KEY_ESCAPE)
		on_escape(app);
	else if (key == CONTROL('C'))
		on_cancel(app);
	else
		edit(app, key);
}

bool input_tick(struct app *app)
{
	return obey(app, menu_tick(&app->menu, app_typing(app)));
}
