/* Turning bytes from outside into text that is safe to store or show. */
#pragma once

#include "common/buf.h"

bool text_is_valid(const char *data, size_t size);
/* Appends data as valid UTF-8: each bad sequence becomes U+FFFD. */
void text_add_valid(struct buf *out, const char *data, size_t size);
/* The same for a terminal or a log: control, bidirectional and invisible characters are spelled
 * out, apart from those named in `keep`, such as "\n\t". */
void text_add_visible(struct buf *out, const char *data, size_t size, const char *keep);
/* Whether a byte of UTF-8 is not the first of its character. */
static inline bool text_continues(unsigned char byte)
{
	return (byte & 0xC0) == 0x80;
}

/* The length of the UTF-8 byte order mark that data starts with; 0 if it has none. */
size_t text_bom_size(const char *data, size_t size);
/* The length of data less a UTF-8 character that its end cuts through. */
size_t text_whole(const char *data, size_t size);
/* The length of data less the white space at its end. */
size_t text_trimmed_size(const char *data, size_t size);
/* The start of the line after this one, or the end of the text. */
const char *text_next_line(const char *line);
/* Appends word so that a POSIX shell reads it back as one word. */
void text_add_quoted(struct buf *out, const char *word);
/* A quick hash of data, continued from an earlier one or from 0. No defence against forgery. */
uint64_t text_hash(uint64_t earlier, const void *data, size_t size);
