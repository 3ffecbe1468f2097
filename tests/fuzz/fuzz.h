/* What the libFuzzer targets share. Each defines fuzz_one, and may define fuzz_set_up. */
#pragma once

#include "common/json.h"
#include "common/mem.h"
#include "daemon/format/edit/lines.h"

void fuzz_one(struct slice input);
/* Runs once, before the first input. */
void fuzz_set_up(void);

/* Defines what the product calls in place of a function that meson.build lists for the target. */
#define STAND_IN(type, name, ...)                                                                  \
	type __wrap_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__)

/* A property. The message says what was seen instead. */
#define REQUIRE(condition, ...)                                                                    \
	((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition, " " __VA_ARGS__))
PRINTF(4)
_Noreturn void fuzz_fail(const char *file, int line, const char *what, const char *fmt, ...);
void require_same(struct slice a, struct slice b);
void require_same_bufs(struct buf take_a, struct buf take_b);
/* A failure must say why. */
void require_reason(const struct err *e);
/* Parses what the product wrote, which must be JSON in UTF-8. The caller owns the result. */
json_object *require_json(struct slice text);

/* Takes the next part of an input. Parts are separated by `%%` and a newline. */
struct slice fuzz_part(struct slice *input);
/* Takes a piece, never empty, from the start of what is left of a stream. */
struct slice fuzz_piece(struct slice *left);
/* Takes all that is left, for comparison with fuzz_piece. */
struct slice fuzz_whole(struct slice *left);
typedef struct slice fuzz_cut(struct slice *left);
/* A number below `bound`, from a sequence that depends on the input alone. */
size_t fuzz_random(size_t bound);
/* Up to the first NUL, in memory of exactly its size. The caller frees the result. */
char *fuzz_string(struct slice s);

/* A canonical path in this process's own directory, which is removed at exit. */
char *fuzz_path(const char *name);
/* Writes a file there, and makes its directory. */
void fuzz_write(const char *name, struct slice content);
