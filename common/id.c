/* Identifiers and the wall clock. */
#include "common/id.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <uv.h>

struct id id_new(const char *prefix)
{
	uint64_t random = 0;
	if (uv_random(NULL, NULL, &random, sizeof(random), 0, NULL) < 0)
		abort();
	struct id id;
	snprintf(id.text, sizeof(id.text), "%.4s_%012" PRIx64 "%014" PRIx64, prefix,
		 (uint64_t)now_ms() & 0xFFFFFFFFFFFF, random >> 8);
	return id;
}

struct id id_from(const char *text)
{
	struct id id = { 0 };
	if (text)
		memcpy(id.text, text, strnlen(text, sizeof(id.text) - 1));
	return id;
}

int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
