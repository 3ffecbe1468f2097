/* libFuzzer's entry points, and what the targets share. */
#include "tests/fuzz/fuzz.h"

#include "common/file.h"
#include "common/path.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#define SEPARATOR "%%\n"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static unsigned short seed[3];
static char *scratch;

__attribute__((weak)) void fuzz_set_up(void)
{
}

static void remove_scratch(void)
{
	struct err e;
	file_remove_tree(scratch, &e);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	AUTO(mem) char *pattern = path_join(getenv("TMPDIR") ?: "/tmp", "zuno-fuzz-XXXXXX");
	REQUIRE(mkdtemp(pattern), "%s", pattern);
	scratch = file_real_path(pattern);
	atexit(remove_scratch);
	fuzz_set_up();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t hash = text_hash(0, data, size);
	memcpy(seed, &hash, sizeof(seed));
	fuzz_one((struct slice){ size ? (const char *)data : "", size });
	return 0;
}

void fuzz_fail(const char *file, int line, const char *what, const char *fmt, ...)
{
	AUTO(buf) struct buf shown = { 0 };
	char *seen = NULL;
	va_list args;
	va_start(args, fmt);
	int size = vasprintf(&seen, fmt, args);
	va_end(args);
	text_add_visible(&shown, seen, MAX(size, 0), "\n");
	fprintf(stderr, "%s:%d: broken property: %s:%s\n", file, line, what, buf_str(&shown));
	abort();
}

void require_same(struct slice a, struct slice b)
{
	REQUIRE(slice_eq(a, b), "\n[%.*s]\n[%.*s]", (int)a.size, a.data, (int)b.size, b.data);
}

void require_same_bufs(struct buf take_a, struct buf take_b)
{
	require_same(slice_of_buf(&take_a), slice_of_buf(&take_b));
	drop_buf(&take_a);
	drop_buf(&take_b);
}

void require_reason(const struct err *e)
{
	REQUIRE(e->kind && *e->msg);
}

json_object *require_json(struct slice text)
{
	json_object *value = NULL;
	struct err e;
	REQUIRE(json_parse(text.data, text.size, &value, &e), "%s: %.*s", e.msg, (int)text.size,
		text.data);
	REQUIRE(text_is_valid(text.data, text.size), "%.*s", (int)text.size, text.data);
	return value;
}

static struct slice take(struct slice *left, size_t size)
{
	size = MIN(size, left->size);
	struct slice taken = slice_part(*left, 0, size);
	*left = slice_part(*left, size, left->size);
	return taken;
}

struct slice fuzz_part(struct slice *input)
{
	struct slice part = take(input, slice_find(*input, 0, slice_of(SEPARATOR)));
	take(input, strlen(SEPARATOR));
	return part;
}

struct slice fuzz_piece(struct slice *left)
{
	return take(left, 1 + fuzz_random(1U << fuzz_random(9)));
}

struct slice fuzz_whole(struct slice *left)
{
	return take(left, left->size);
}

size_t fuzz_random(size_t bound)
{
	return (size_t)nrand48(seed) % bound;
}

char *fuzz_string(struct slice s)
{
	return xstrndup(s.data, s.size);
}

char *fuzz_path(const char *name)
{
	return path_clean(scratch, name);
}

void fuzz_write(const char *name, struct slice content)
{
	AUTO(mem) char *path = fuzz_path(name);
	AUTO(mem) char *directory = path_parent(path);
	struct err e;
	REQUIRE(file_make_dirs(directory, 0700, &e), "%s", e.msg);
	AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0 && file_write_all(fd, content.data, content.size), "%s", path);
}
