/* A list to pick from, shown above the editor, with which it shares the keyboard.
 *
 * A guarded menu appears unbidden, so it must tell an answer from typing. It takes no key until it
 * has been on the screen for a moment and the typing has paused. Even then a key is held back: it
 * picks only if silence or Enter follows, and with a draft in the editor, only if Enter does. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

struct app;

struct choice {
	char *word;  /* any start of it picks this choice */
	char *label; /* styled text */
	char *value;
	bool takes_text, tickable, ticked;
};

struct menu {
	/* The owner fills these, and adds at least one choice. */
	json_object *subject; /* owned */
	void (*describe)(const struct menu *m, struct buf *rows, size_t width);
	/* text is what was written for a choice that takes some. */
	void (*on_pick)(struct app *app, const struct choice *c, const char *text);
	const char *hint; /* for the keys, if not the usual one */
	bool guarded;
	bool no_default; /* Enter picks nothing until the user has moved */
	size_t at;

	struct choice *choices;
	size_t count;
	bool moved, writing;
	size_t page;	/* how many rows of choices were last shown */
	size_t printed; /* rows of the description, if it went to the scrollback */
	bool choices_printed;
	uint64_t shown_ms, held_ms; /* shown_ms is 0 until the menu has been drawn */
	struct buf held;
};

/* What the menu must know of the editor. */
struct typing {
	uint64_t now_ms, last_key_ms;
	bool has_draft;
};

enum menu_result {
	MENU_PASSED, /* the key is the editor's, after whatever is in `held` */
	MENU_TOOK,
	MENU_PICKED, /* choices[at] */
};

/* A NULL word stands for the choice's number. */
struct choice *menu_add(struct menu *m, const char *word, const char *label, const char *value);
bool menu_is_armed(const struct menu *m, struct typing t);
enum menu_result menu_key(struct menu *m, uint32_t key, struct typing t);
/* For the passing of time. */
enum menu_result menu_tick(struct menu *m, struct typing t);
/* Appends at most `count` rows of choices. */
void menu_show(struct menu *m, struct typing t, size_t count, size_t width, struct buf *rows);
/* Leaves m zeroed, which is no menu. */
void drop_menu(struct menu *m);
