/* Reading keys and pastes from the bytes that a terminal sends. */
#pragma once

#include "common/buf.h"

#define CONTROL(letter) ((letter)&0x1F)

/* A key is a Unicode character, or one of these. */
enum {
	KEY_TAB = '\t',
	KEY_NEWLINE = '\n', /* Ctrl-J, or Enter with Alt or Shift */
	KEY_ENTER = '\r',
	KEY_ESCAPE = 0x1B,
	KEY_BACKSPACE = 0x7F,
	KEY_UP = 0x110000,
	KEY_DOWN,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_HOME,
	KEY_END,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_DELETE,
	KEY_WORD_LEFT,
	KEY_WORD_RIGHT,
	KEY_WORD_DELETE,
	KEY_PASTE,
	KEY_UNKNOWN,
};

/* Zeroed is empty. The owner appends to `bytes`. */
struct keys {
	struct buf bytes;
	size_t at;
	bool pasting;
	bool sends_cr;	   /* Enter has come as a carriage return */
	struct buf pasted; /* after KEY_PASTE, and until the next one: with LF line ends */
};

/* The next key, or 0 if none is whole. `settled` says that no more bytes are on their way, which
 * tells Esc from the start of a sequence. */
uint32_t keys_next(struct keys *k, bool settled);
/* Whether keys_next has left bytes that only a pause can explain. */
bool keys_undecided(const struct keys *k);
bool key_is_text(uint32_t key);
void drop_keys(struct keys *k);
