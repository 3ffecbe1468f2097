/* Checking what ripgrep reports against the file that held handles lead to. */
#include "daemon/files/grep_verify.h"

#include "common/file.h"
#include "common/mem.h"

#include <fcntl.h>
#include <sys/param.h>

enum { DECODED_MAX = 64 << 20 };

static void decode(struct searched_file *f)
{
	AUTO(buf) struct buf raw = { 0 };
	struct err ignored;
	if (file_read_fd(f->fd, DECODED_MAX, &raw, &ignored))
		slice_decode_utf16(slice_of_buf(&raw), &f->decoded);
}

struct searched_file searched_file_open(const struct pinned *root, const char *name, bool content)
{
	struct pinned *below = *root->rest ? NULL : pinned_below(root, name);
	const struct pinned *file = below ?: root;
	struct searched_file f = { .exists = S_ISREG(file->st.st_mode), .fd = -1 };
	struct stat st;
	struct err ignored;
	char mark[3] = { 0 };
	if (content && pinned_open(file, O_RDONLY, &f.fd, &st, &ignored) &&
	    pread(f.fd, mark, 3, 0) > 0) {
		struct slice head = { mark, sizeof(mark) };
		f.start = head.size - slice_skip_bom(head).size;
		if (slice_is_utf16(head))
			decode(&f);
	}
	pinned_free(below);
	return f;
}

void searched_file_read(const struct searched_file *f, size_t offset, size_t size, struct buf *out)
{
	if (f->decoded.size) {
		offset = MIN(offset, f->decoded.size);
		buf_add(out, f->decoded.data + offset, MIN(size, f->decoded.size - offset));
		return;
	}
	ssize_t got = pread(f->fd, buf_reserve(out, size), size, (off_t)(f->start + offset));
	buf_grew(out, MAX(got, 0));
}

bool searched_file_has(const struct searched_file *f, size_t offset, struct slice text)
{
	AUTO(buf) struct buf found = { 0 };
	searched_file_read(f, offset, text.size, &found);
	return f->fd >= 0 && slice_eq(slice_of_buf(&found), text);
}

void drop_searched_file(struct searched_file *f)
{
	drop_fd(&f->fd);
	drop_buf(&f->decoded);
}
