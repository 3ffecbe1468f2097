/* Checking what ripgrep reports against the file that held handles lead to. */
#include "daemon/tools/witness.h"

#include "common/file.h"
#include "common/mem.h"

#include <fcntl.h>
#include <uniconv.h>

enum { DECODED_MAX = 64 << 20 };

static void decode(struct witness *w)
{
	AUTO(buf) struct buf raw = { 0 };
	struct err ignored;
	if (!file_read_fd(w->fd, DECODED_MAX, &raw, &ignored))
		return;
	size_t size = 0;
	AUTO(mem)
	uint8_t *text = u8_conv_from_encoding("UTF-16", iconveh_question_mark, raw.data, raw.size,
					      NULL, NULL, &size);
	if (text)
		buf_add(&w->decoded, text, size);
}

struct witness witness_of(const struct pinned *root, const char *name, bool content)
{
	struct pinned *below = *root->rest ? NULL : pinned_below(root, name);
	const struct pinned *file = below ?: root;
	struct witness w = { .exists = S_ISREG(file->st.st_mode), .fd = -1 };
	struct stat st;
	struct err ignored;
	char mark[3] = { 0 };
	if (content && pinned_open(file, O_RDONLY, &w.fd, &st, &ignored) &&
	    pread(w.fd, mark, 3, 0) > 0) {
		struct slice head = { mark, sizeof(mark) };
		w.start = head.size - slice_skip_bom(head).size;
		if (slice_is_utf16(head))
			decode(&w);
	}
	pinned_free(below);
	return w;
}

bool witness_confirms(const struct witness *w, size_t offset, struct slice text)
{
	if (w->decoded.size)
		return offset <= w->decoded.size && text.size <= w->decoded.size - offset &&
		       memcmp(w->decoded.data + offset, text.data, text.size) == 0;
	AUTO(mem) char *found = xalloc(text.size + 1);
	return pread(w->fd, found, text.size, (off_t)(w->start + offset)) == (ssize_t)text.size &&
	       memcmp(found, text.data, text.size) == 0;
}

void drop_witness(struct witness *w)
{
	drop_fd(&w->fd);
	drop_buf(&w->decoded);
}
