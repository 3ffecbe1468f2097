/* SHA-256, as text that can name a file. */
#pragma once

#include "common/scope.h"

struct digest {
	char hex[65];
};

struct digest digest_of(const void *data, size_t size);
struct digest digest_of_str(const char *s);
