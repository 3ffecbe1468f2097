/* Loading libcurl. */
#include "daemon/net/libcurl.h"

#include "common/log.h"

#include <fcntl.h>
#include <uv.h>

/* Any sooner, and it would compete with the start. */
enum { SETTLE_MS = 25 };

static struct libcurl functions;
/* Loading takes one descriptor at a time, and must work even if clients have all the others. */
static int reserve = -1;

static void load(void)
{
	static const char *const names[] = { LIBCURL_FUNCTIONS(LIBRARY_NAME) NULL };
	struct err e;
	drop_fd(&reserve);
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

/* Not on the thread pool: OpenSSL's exit handlers would crash a load that is still under way. */
static void on_settled(uv_timer_t *timer)
{
	libcurl();
	uv_close((uv_handle_t *)timer, NULL);
}

void libcurl_preload(void)
{
	static uv_timer_t timer;
	reserve = open("/", O_PATH | O_CLOEXEC);
	uv_timer_init(uv_default_loop(), &timer);
	uv_timer_start(&timer, on_settled, SETTLE_MS, 0);
	uv_unref((uv_handle_t *)&timer);
}
