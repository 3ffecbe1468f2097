/* Loading libcurl. */
#include "daemon/link/libcurl.h"

#include "common/log.h"

#include <uv.h>

static struct libcurl functions;

static void load(void)
{
	static const char *const names[] = { LIBCURL_FUNCTIONS(LIBRARY_NAME) NULL };
	struct err e;
	if (!library_load("libcurl.so.4", names, &functions, &e)) {
		log_line(LOG_ERR, "zunod needs libcurl; install it (%s)", e.msg);
		_exit(EXIT_FAILURE);
	}
	if (functions.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		abort();
}

const struct libcurl *libcurl(void)
{
	static uv_once_t once = UV_ONCE_INIT;
	uv_once(&once, load);
	return &functions;
}

static void preload(UNUSED uv_work_t *work)
{
	libcurl();
}

void libcurl_preload(void)
{
	static uv_work_t work;
	uv_queue_work(uv_default_loop(), &work, preload, NULL);
}
