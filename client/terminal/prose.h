/* A reply that arrives in pieces. Each block of its Markdown is rendered for good as soon as later
 * text cannot change it, so the work stays in proportion to the reply. */
#pragma once

#include "client/terminal/markdown.h"

/* Zeroed is empty. */
struct prose {
	struct buf source;
	size_t done, scanned; /* bytes that are rendered for good, and that are read as lines */
	bool torn;	      /* a piece is missing, so the rest serves only as a preview */
	bool after_blank, in_list;
	bool gap;	   /* an empty row is due before the next block */
	struct buf fence;  /* the indentation and marks that opened the code block at `scanned` */
	struct buf reopen; /* the same for the one at `done` */
};

/* Adds the piece that belongs at `offset`, and appends the rows that it settles. */
void prose_add(struct prose *p, size_t offset, const char *piece, struct markdown_look look,
	       struct buf *rows);
/* Appends the last rows of what is not settled. */
void prose_preview(const struct prose *p, struct markdown_look look, size_t count,
		   struct buf *rows);
/* Appends the rows that remain of the whole text, and leaves p empty. */
void prose_finish(struct prose *p, const char *whole, struct markdown_look look, struct buf *rows);
void drop_prose(struct prose *p);
