/* Drawing within the terminal's own scrollback. Printed rows stay for good; under them is a live
 * part, which each frame replaces. A dumb terminal shows only the live row with the cursor. */
#pragma once

#include "client/terminal/layout.h"

/* Reads the size. Call it first, and after each resize. */
void screen_measure(void);
size_t screen_width(void);
/* The most rows that the live part may have. */
size_t screen_height(void);
bool screen_has_styles(void);

/* These take effect with the next frame. */
void screen_print(const char *rows);
/* Wraps styled text at words, after a sign in the first column. */
void screen_say(const char *sign, const char *text);
/* An empty row, unless the last one printed is empty. */
void screen_gap(void);
void screen_bell(void);
void screen_clear(void);

bool screen_ends_with_gap(void);
/* Shows what was printed and these live rows. Blocks while the terminal does. */
void screen_draw(const char *live);
