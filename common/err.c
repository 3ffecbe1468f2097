/* The one error value. */
#include "common/err.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const codes[] = {
	[ERR_INVALID] = "invalid_request",
	[ERR_CONFIG] = "invalid_config",
	[ERR_DENIED] = "denied",
	[ERR_NOT_FOUND] = "not_found",
	[ERR_CONFLICT] = "conflict",
	[ERR_TOO_LARGE] = "too_large",
	[ERR_SANDBOX] = "sandbox_unavailable",
	[ERR_PROVIDER] = "provider_error",
	[ERR_OVERFLOW] = "context_overflow",
	[ERR_UNSUPPORTED] = "unsupported",
	[ERR_FULL] = "disk_full",
	[ERR_IO] = "internal",
};

static void append_cause(struct err *e, const char *cause)
{
	size_t used = strlen(e->msg);
	snprintf(e->msg + used, sizeof(e->msg) - used, ": %s", cause);
}

void err_set(struct err *e, enum err_kind kind, int sys, const char *fmt, ...)
{
	char msg[sizeof(e->msg)]; /* an argument may be e's own message */
	va_list args;
	va_start(args, fmt);
	vsnprintf(msg, sizeof(msg), fmt, args);
	va_end(args);
	memcpy(e->msg, msg, strlen(msg) + 1);
	e->kind = kind == ERR_IO && (sys == ENOSPC || sys == EDQUOT) ? ERR_FULL : kind;
	e->sys = sys;
	if (sys)
		append_cause(e, strerror(sys));
}

void err_add_context(struct err *e, const char *fmt, ...)
{
	struct err cause = *e;
	va_list args;
	va_start(args, fmt);
	vsnprintf(e->msg, sizeof(e->msg), fmt, args);
	va_end(args);
	append_cause(e, cause.msg);
}

const char *err_code(enum err_kind kind)
{
	return codes[kind >= ERR_INVALID && kind < COUNT(codes) ? kind : ERR_IO];
}

enum err_kind err_kind_of(const char *code)
{
	for (enum err_kind kind = ERR_INVALID; kind < COUNT(codes); kind++)
		if (str_eq(codes[kind], code))
			return kind;
	return ERR_IO;
}
