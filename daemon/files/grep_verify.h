/* Checking what ripgrep reports against the file that held handles lead to. ripgrep goes by name,
 * so a link swapped in while it runs could show it another file. All of this blocks. */
#pragma once

#include "daemon/files/pinned.h"
#include "daemon/format/edit/lines.h"

struct searched_file {
	bool exists;
	/* The rest is private. */
	int fd;
	size_t start;	    /* of the text, past a byte order mark */
	struct buf decoded; /* all of the text, if the file is UTF-16 */
};

/* `name` is below the directory that was searched, and is ignored if a file was. Without
 * `content`, only `exists` is found out. */
struct searched_file searched_file_open(const struct pinned *root, const char *name, bool content);
/* Whether the file has this text at an offset, which counts bytes of its UTF-8 form. */
bool searched_file_has(const struct searched_file *f, size_t offset, struct slice text);
/* Appends `size` bytes of the text from an offset, or as many as there are. */
void searched_file_read(const struct searched_file *f, size_t offset, size_t size, struct buf *out);
void drop_searched_file(struct searched_file *f);
