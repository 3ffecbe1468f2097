/* One permission request, waiting for a typed line on the caller's terminal. */
#pragma once

#include "common/buf.h"
#include "common/json.h"

#include <termios.h>

struct question {
	json_object *request; /* NULL when nothing is asked */
	int terminal;
	struct termios saved;
	struct buf line;
};

/* Discards what was typed ahead, and shows the request. Blocks briefly. */
void question_open(struct question *q, int terminal, json_object *request);
/* For a readable terminal: the API's reply once a line has answered, and until then NULL. */
const char *question_read(struct question *q);
/* Restores the terminal. */
void drop_question(struct question *q);
