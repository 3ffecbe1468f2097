/* The live part of the screen. */
#pragma once

#include "client/terminal/app.h"

/* Draws a frame. Returns the milliseconds after which time alone changes it, or 0 for never. */
uint64_t view_draw(struct app *app);
/* Draws the empty prompt, for before there is an editor or a daemon. */
void view_draw_prompt(void);
