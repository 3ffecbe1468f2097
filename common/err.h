/* The one error value. Callers add context; only the edge logs it or maps it to a status. */
#pragma once

#include "common/scope.h"

#include <errno.h>

enum err_kind {
	ERR_INVALID = 1, /* a bad argument or request */
	ERR_CONFIG,
	ERR_DENIED,
	ERR_NOT_FOUND,
	ERR_CONFLICT,
	ERR_TOO_LARGE,
	ERR_SANDBOX,
	ERR_PROVIDER,
	ERR_OVERFLOW, /* the history does not fit the model's context */
	ERR_UNSUPPORTED,
	ERR_FULL, /* no space left on the disk */
	ERR_IO,
};

struct err {
	enum err_kind kind;
	int sys;
	char msg[2048];
};

PRINTF(4) void err_set(struct err *e, enum err_kind kind, int sys, const char *fmt, ...);
PRINTF(2) void err_add_context(struct err *e, const char *fmt, ...);

/* The value of fail, where the analyzer can see it. */
static inline bool err_false(void)
{
	return false;
}

/* fail(e, kind, sys, fmt, ...) fills e and is false. sys is 0, or an errno whose text is added. */
#define fail(...) (err_set(__VA_ARGS__), err_false())
/* fail_in(e, fmt, ...) puts "context: " before e's message and is false. */
#define fail_in(...) (err_add_context(__VA_ARGS__), err_false())

/* The kind's name in the API, and back; an unknown name is ERR_IO. */
const char *err_code(enum err_kind kind);
enum err_kind err_kind_of(const char *code);
