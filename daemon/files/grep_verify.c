/* Checking what ripgrep reports against the file that held handles lead to. */
#include "daemon/files/grep_verify.h"

#include "common/file.h"
#include "common/mem.h"

#include <fcntl.h>
#include <sys/param.h>

enum { DECODED_MAX = 64 << 20 };

static void decode(struct witness *w)
{
	AUTO(buf) struct buf raw = { 0 };
	struct err ignored;
	if (file_read_fd(w->fd, DECODED_MAX, &raw, &ignored))
		slice_decode_utf16(slice_of_buf(&raw), &w->decoded);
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

void witness_read(const struct witness *w, size_t offset, size_t size, struct buf *out)
{
	if (w->decoded.size) {
		offset = MIN(offset, w->decoded.size);
		buf_add(out, w->decoded.data + offset, MIN(size, w->decoded.size - offset));
		return;
	}
	ssize_t got = pread(w->fd, buf_reserve(out, size), size, (off_t)(w->start + offset));
	buf_grew(out, MAX(got, 0));
}

bool witness_confirms(const struct witness *w, size_t offset, struct slice text)
{
	AUTO(buf) struct buf found = { 0 };
	witness_read(w, offset, text.size, &found);
	return w->fd >= 0 && slice_eq(slice_of_buf(&found), text);
}

void drop_witness(struct witness *w)
{
	drop_fd(&w->fd);
	drop_buf(&w->decoded);
}
